"""Writing files so that an interruption never leaves half of one."""

from pathlib import Path
from typing import Any

from sav_ros.errors import InputError


def write_whole(path: Path, *parts: Any) -> None:
    """Write buffers of bytes to a hidden file beside `path`, and then give it that name."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.writelines(parts)
    partial.replace(path)


def check_unused(overwrite: bool, *paths: Path | None) -> None:
    """Refuse to replace a file unless the user has asked for that."""
    for path in filter(None, paths):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists; choose another name, or pass --overwrite")
