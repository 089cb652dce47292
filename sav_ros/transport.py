"""The environment that ROS processes run in. This file needs no ROS."""

import atexit
import filecmp
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds.xml")
_SHARED_MEMORY = Path("/dev/shm")
_MB = 1 << 20
_SEGMENT = 64 * _MB  # as in the profile
# A process takes one share of the free space, so four that start together fit with their queues.
_SHARES = 5
# Fast DDS 2 (Humble, Jazzy) reads the first, and Fast DDS 3 (Kilted) the second.
_PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_USERS_CHOICE = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
_PROFILES_IN_WORKING_FOLDER = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
_WAYS_OUT = "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI"


def profile_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that select our profile, sized to fit; none if the user has chosen another."""
    if not _uses_our_profile(environment):
        return {}
    size = _segment_bytes()
    return dict.fromkeys(_PROFILE_VARIABLES, str(PROFILE if size == _SEGMENT else _resized(size)))


def shared_memory_warning(environment: Mapping[str, str]) -> str:
    """What to tell the user if the segment has to be smaller than it should be, else "".

    Ask before `profile_variables` are set, and before the segment takes its space.
    """
    size = _segment_bytes()
    if size == _SEGMENT or not _uses_our_profile(environment):
        return ""
    return (
        f"{_SHARED_MEMORY} has only {shutil.disk_usage(_SHARED_MEMORY).free // _MB} MB free, so "
        f"this node asks for a segment of {size // _MB} MB, not {_SEGMENT // _MB}. Large images "
        "and clouds may be late or lost. Start Docker with --shm-size=1g or --ipc=host. "
        "`fastdds shm clean` frees what killed processes left there."
    )


def private_environment(domain: int) -> dict[str, str]:
    """This process's environment, changed so that ROS discovers only this host, in that domain."""
    kept = {k: v for k, v in os.environ.items() if k not in _USERS_CHOICE + _WAYS_OUT}
    kept |= dict.fromkeys(_PROFILE_VARIABLES, str(PROFILE))
    kept |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(domain)}
    if kept.get("ROS_DISTRO") == "humble":  # which has no discovery range
        kept["ROS_LOCALHOST_ONLY"] = "1"
    return kept


def _uses_our_profile(environment: Mapping[str, str]) -> bool:
    """Also where the user has exported our file, as a camera's process needs."""
    if "fastrtps" not in (environment.get("RMW_IMPLEMENTATION") or "fastrtps"):
        return False
    if environment.get("FASTDDS_BUILTIN_TRANSPORTS"):
        return False
    if named := [Path(path) for path in map(environment.get, _PROFILE_VARIABLES) if path]:
        return all(os.access(path, os.R_OK) and filecmp.cmp(path, PROFILE) for path in named)
    return not any(Path(name).exists() for name in _PROFILES_IN_WORKING_FOLDER)


def _segment_bytes() -> int:
    """Whole megabytes. Fast DDS claims them all at the start, and has no segment if it cannot."""
    if not _SHARED_MEMORY.is_dir():
        return _SEGMENT
    share = shutil.disk_usage(_SHARED_MEMORY).free // _SHARES
    return min(max(share // _MB, 1) * _MB, _SEGMENT)


def _resized(size: int) -> Path:
    """A profile with that segment, for this process's life: Humble takes a size only from a file.

    It lies beside the segment, since a container may have no other folder to write to.
    """
    try:
        folder = tempfile.mkdtemp(prefix="sav_ros_", dir=_SHARED_MEMORY)
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        path = Path(folder, PROFILE.name)
        path.write_text(PROFILE.read_text().replace(f">{_SEGMENT}<", f">{size}<"))
    except OSError:  # Then no segment fits either, and Fast DDS goes on over UDP.
        return PROFILE
    return path
