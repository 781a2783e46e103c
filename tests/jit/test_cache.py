import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
HELPERS = """
from nbspark.jit import inlined
STEP = {step}
@inlined
def moved(number):
    return number {sign} STEP
"""
PROGRAM = """
from helpers import moved
from nbspark.jit import kernel
@kernel
def run(number):
    return moved(number)
print(run(10), "loaded" if run.stats.cache_hits else "compiled")
"""


def run(folder, cache, sign="+", step=1):
    folder.mkdir(exist_ok=True)
    (folder / "helpers.py").write_text(HELPERS.format(sign=sign, step=step))
    (folder / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(ROOT)}
    return subprocess.check_output([sys.executable, "-B", folder / "program.py"], env=environment, text=True).strip()


def test_a_kernel_is_found_by_its_code_and_that_of_its_helpers(tmp_path):
    cache = tmp_path / "cache"
    assert run(tmp_path / "one", cache) == "11 compiled"
    assert run(tmp_path / "elsewhere", cache) == "11 loaded"
    assert run(tmp_path / "one", cache, sign="-") == "9 compiled"
    assert run(tmp_path / "one", cache, step=2) == "12 compiled"
    for file in cache.rglob("*.kernel"):
        file.write_bytes(file.read_bytes()[:-9])
    assert run(tmp_path / "one", cache) == "11 compiled"


def test_no_kernel_reads_or_writes_out_of_bounds():
    tests = ["tests/text/test_tokenizer.py", "tests/counts/test_counts.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-k", "not every_assigned", *tests]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
