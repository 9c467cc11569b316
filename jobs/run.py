"""`plotrec run` for spark-submit; or the command that its arguments start with."""

import sys

from plotrec.cli.app import main

if __name__ == "__main__":
    if sys.argv[1:2] not in (["doctor"], ["evaluate"], ["promote"], ["rollback"]):
        sys.argv.insert(1, "run")
    main()
