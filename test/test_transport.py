"""The Fast DDS profile, in a /dev/shm of a real size."""

import shutil
import subprocess
import sys

import pytest

from sav_ros.transport import PROFILE, private_environment, profile_variables, shared_memory_warning

SEGMENT = """
import os, re
from sav_ros.transport import profile_variables, shared_memory_warning
warning = shared_memory_warning(os.environ)
(path,) = set(profile_variables(os.environ).values())
print(int(re.search(r"<segment_size>(\\d+)", open(path).read())[1]) / 2**20)
print(warning)
"""

FOUR_PROCESSES = """
import os, subprocess, sys
from sav_ros.transport import profile_variables
os.environ.update(profile_variables(os.environ))  # as if all four looked at the same moment
code = "import rclpy; rclpy.init(); node = rclpy.create_node('n'); print(flush=True); input()"
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
nodes = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(4)]
for node in nodes:
    node.stdout.readline()
print(sum(each.stat().st_size > 12 << 20 for each in os.scandir("/dev/shm")))
for node in nodes:
    node.communicate(b"\\n")
"""


def run_with_shared_memory(megabytes, code, **variables):
    """What the code prints, in a /dev/shm and a network of its own."""
    setup = f"mount -t tmpfs -o size={megabytes}m none /dev/shm && ip link set lo up"
    line = ["unshare", "--mount", "--net", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*line, setup]).returncode:
        pytest.skip("needs the right to mount")
    line += [f'{setup} && exec "$@"', "sh", sys.executable, "-c", code]
    environment = private_environment(31) | variables
    return subprocess.check_output(line, env=environment, text=True, timeout=120).splitlines()


@pytest.mark.parametrize(("free", "segment"), [(2, 1), (64, 12), (256, 51), (320, 64), (4096, 64)])
def test_the_segment_fits_the_free_space(free, segment):
    size, warning = run_with_shared_memory(free, SEGMENT)
    assert float(size) == segment
    if segment == 64:
        assert warning == ""
    else:
        assert f"/dev/shm has only {free} MB free" in warning
        assert "--shm-size" in warning


def test_a_full_folder_stops_nothing():
    fill = "import os; os.posix_fallocate(os.open('/dev/shm/x', os.O_CREAT | os.O_RDWR), 0, 2**20)"
    assert "only 0 MB free" in run_with_shared_memory(1, fill + SEGMENT)[1]


def test_an_exported_copy_of_our_profile_is_sized_too(tmp_path):
    copy = shutil.copy(PROFILE, tmp_path)
    assert run_with_shared_memory(64, SEGMENT, FASTRTPS_DEFAULT_PROFILES_FILE=copy)[0] == "12.0"


def test_four_processes_get_their_segments_in_dockers_default():
    pytest.importorskip("rclpy")
    assert run_with_shared_memory(64, FOUR_PROCESSES) == ["4"]


@pytest.mark.parametrize(
    "choice",
    [
        {"FASTRTPS_DEFAULT_PROFILES_FILE": __file__},
        {"FASTDDS_DEFAULT_PROFILES_FILE": "missing.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"},
    ],
)
def test_a_users_choice_is_left_alone(choice):
    assert profile_variables(choice) == {}
    assert shared_memory_warning(choice) == ""
