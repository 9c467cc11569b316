"""Checks that take too long for every change, or need more of the machine: `make drills`."""

import runpy

from support import ROOT

_SHARED = runpy.run_path(str(ROOT / "tests/conftest.py"))
spark, workspace, data, yardstick = (_SHARED[name] for name in ("spark", "workspace", "data", "yardstick"))
