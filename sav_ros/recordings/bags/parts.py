"""Which files make up a bag, and in what order."""

import re
from pathlib import Path, PurePosixPath

from sav_ros.errors import InputError
from sav_ros.recordings.picture_names import DATE_AND_TIME, natural_order

NAME = re.compile(r"(.*?)(\.mcap|\.db3|\.bag)(\.zstd|\.active)?", re.IGNORECASE)
"""A storage file's stem, kind and packing."""
_COUNTER = re.compile(r"^\d+(?=_)|(?<=_)\d+$")


def storage_files(path: Path) -> list[Path]:
    """The files of the bag at `path`, in order, each part once. Empty if it is no bag."""
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        return [path] if path.is_file() and NAME.fullmatch(path.name) else []
    listed, parts = listed_files(path), held_parts(path)
    for name in listed:  # of a part and its compressed copy, the listed one is sure to be whole
        if (path / name).is_file():
            parts[part_name(name)] = path / name
    known = [parts[name] for name in dict.fromkeys(map(part_name, listed)) if name in parts]
    if len(known) == len(parts):
        return known
    # A recorder that was killed leaves its last parts unlisted.
    if _one_series(list(parts)):
        return list(parts.values())
    if not known:
        names = ", ".join(file.name for file in list(parts.values())[:5])
        raise InputError(f"{path} holds several bags, not the parts of one: {names}. Name each")
    return known


def held_parts(folder: Path) -> dict[str, Path]:
    """A folder's storage files by `part_name`, in order; uncompressed where there is a choice."""
    parts: dict[str, Path] = {}
    for file in sorted(folder.iterdir(), key=lambda file: natural_order(file.name)):
        if file.name[0] != "." and NAME.fullmatch(file.name) and file.is_file():
            parts.setdefault(part_name(file.name), file)
    return parts


def listed_files(folder: Path) -> list[str]:
    """The names of the storage files in a folder's metadata.yaml, even if that is cut short."""
    metadata = folder / "metadata.yaml"
    text = metadata.read_text(errors="replace") if metadata.is_file() else ""
    entry = r"^\s*- +(?:path: +)?['\"]?(.+\.(?:mcap|db3)(?:\.zstd)?)['\"]?\s*$"
    names = re.findall(entry, text, re.MULTILINE)
    return list(dict.fromkeys(PurePosixPath(name.replace("\\", "/")).name for name in names))


def part_name(name: str) -> str:
    """A storage file's name without its packing."""
    return re.sub(r"\.(zstd|active)$", "", name, flags=re.IGNORECASE)


def _one_series(names: list[str]) -> bool:
    """Whether they differ only in a time, and in a counter that never repeats."""
    untimed = [DATE_AND_TIME.sub("T", name.rpartition(".")[0]) for name in names]
    counters = [tuple(_COUNTER.findall(name)) for name in untimed]
    shapes = {_COUNTER.sub("", name) for name in untimed}
    timed_only = not any(counters) and all(map(DATE_AND_TIME.search, names))
    return len(shapes) == 1 and (timed_only or len(set(counters)) == len(names))
