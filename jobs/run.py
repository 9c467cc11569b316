"""`plotrec run` for spark-submit."""

import sys

from plotrec.cli.app import main

if __name__ == "__main__":
    sys.argv.insert(1, "run")
    main()
