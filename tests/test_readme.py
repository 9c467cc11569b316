"""The README's commands, as a user runs them: from the wheel, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from plotrec.kernels.cache import writable_folder
from support import DEMO, ROOT


def test_the_wheel_runs_the_readmes_commands(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", site := tmp_path / "site", *tmp_path.glob("*.whl")], check=True
    )
    (home := tmp_path / "home").mkdir()
    for file in DEMO.values():
        shutil.copy(site / "plotrec/demo" / file.name, home)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    commands = [line for block in blocks for line in block.splitlines() if line.startswith("plotrec ")]
    (tmp_path / "plotrec").symlink_to(writable_folder())  # so that no kernel is compiled again
    variables = {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(tmp_path)}
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = "\n".join(["set -e", "python -c 'import plotrec; print(plotrec.__file__)'", *commands])
    result = subprocess.run(
        ["bash", "-c", script], cwd=home, env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(str(site)) and len(commands) > 5
    assert {"Inception", "Toy Story 2"} <= set(re.findall(r"\d  (.*?) \(", result.stdout))
    assert "Published." in (home / "report.html").read_text()
