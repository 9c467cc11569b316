import os
import pickle
import shutil
import subprocess
import sys

from pyspark import cloudpickle

from plotrec.kernels.documents import document_frequencies
from support import ROOT

COMPILATIONS = """
import numpy as np
from plotrec.kernels.cache import writable_folder
from plotrec.kernels.documents import document_frequencies as kernel
kernel(np.zeros(1, np.int64), np.zeros(0, np.int32), 0)
print(len(kernel.stats.cache_misses), writable_folder())
"""


def worker(folder, code=COMPILATIONS, **variables):
    """A process with its own copy of plotrec, at a new path and with new file times."""
    leave = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "lib/plotrec", folder / "plotrec", ignore=leave, copy_function=shutil.copy)
    command, variables = [sys.executable, "-c", code], {name: str(value) for name, value in variables.items()}
    return subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True)


def test_workers_of_one_machine_compile_a_kernel_once_wherever_they_were_unpacked(tmp_path):
    together = [worker(tmp_path / name, HOME=tmp_path) for name in "ab"]
    assert sorted(process.communicate()[0].split()[0] for process in together) == ["0", "1"]
    assert worker(tmp_path / "next-night", HOME=tmp_path).communicate()[0].split()[0] == "0"


def test_without_a_home_the_cache_is_a_temporary_folder_that_others_cannot_write(tmp_path):
    code, own = "from plotrec.kernels.cache import *; print(writable_folder())", f"plotrec-kernels-{os.getuid()}"
    assert worker(tmp_path / "a", code, HOME=os.devnull, TMPDIR=tmp_path).communicate()[0] == f"{tmp_path / own}\n"
    (tmp_path / own).chmod(0o777)
    assert worker(tmp_path / "b", code, HOME=os.devnull, TMPDIR=tmp_path).communicate()[0] == "None\n"


def test_a_kernel_goes_to_a_task_by_name():
    sent = cloudpickle.dumps(document_frequencies)
    assert len(sent) < 100
    assert pickle.loads(sent) is document_frequencies
