import os
import subprocess
import sys

KERNEL = """
from own.constants import FACTOR
from sav_ros.kernels.compiling import kernel

@kernel
def scaled(x):
    return FACTOR * x
"""
CALL = "from own.kernels import scaled; print(scaled(5), sum(scaled.stats.cache_hits.values()))"


def called(folder, factor, cache):
    (folder / "own").mkdir(exist_ok=True)
    (folder / "own/kernels.py").write_text(KERNEL)
    (folder / "own/constants.py").write_text(f"FACTOR = {factor}")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    line = [sys.executable, "-B", "-c", CALL]
    return subprocess.check_output(line, cwd=folder, env=environment, text=True).split()


def test_the_cache_is_used_until_a_constant_in_another_file_changes(tmp_path):
    results = [called(tmp_path, factor, tmp_path / "cache") for factor in (2, 2, 3)]
    assert results == [["10", "0"], ["10", "1"], ["15", "0"]]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert called(tmp_path, 2, tmp_path / "file/cache") == ["10", "0"]
