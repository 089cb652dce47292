"""The environment that ROS processes run in. This file needs no ROS."""

import os
from collections.abc import Mapping
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds.xml")
# Fast DDS 2 (Humble, Jazzy) reads the first, and Fast DDS 3 (Kilted) the second.
_PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_USERS_CHOICE = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
_PROFILES_IN_WORKING_FOLDER = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
_WAYS_OUT = "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI"


def profile_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that select our shared-memory profile; none if the user has chosen one."""
    chosen = any(map(environment.get, _USERS_CHOICE))
    if chosen or any(Path(name).exists() for name in _PROFILES_IN_WORKING_FOLDER):
        return {}
    return dict.fromkeys(_PROFILE_VARIABLES, str(PROFILE))


def private_environment(domain: int) -> dict[str, str]:
    """This process's environment, changed so that ROS discovers only this host, in that domain."""
    kept = {k: v for k, v in os.environ.items() if k not in _USERS_CHOICE + _WAYS_OUT}
    kept |= dict.fromkeys(_PROFILE_VARIABLES, str(PROFILE))
    kept |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(domain)}
    if kept.get("ROS_DISTRO") == "humble":  # which has no discovery range
        kept["ROS_LOCALHOST_ONLY"] = "1"
    return kept
