"""Finding the pairs of a recording that rows name, by frame number or by picture."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from sav_ros.errors import InputError
from sav_ros.pipeline.capture import Calibrator, UndecidedError
from sav_ros.pipeline.held_pair import HeldPair
from sav_ros.recordings.folders import FolderRecording
from sav_ros.recordings.recording import Recording
from sav_ros.recordings.videos import VIDEOS

Address = tuple[int | None, str]
"""What a row says of its pair: a frame number or None, and a picture's name or ""."""

NO_PAIR = InputError, UndecidedError
"""What `held_pair` raises for a fault of that frame alone."""


def find_frames(
    recording: Recording, addresses: Sequence[Address], source: str = "left"
) -> list[int | str]:
    """For each address its frame or, as text, why there is none.

    A picture's name counts before a number, since numbers shift when pictures are added.
    `source` is the view that the rows' pixels lie in.
    """
    indices, named = set(recording.indices), {}
    if isinstance(recording, FolderRecording):
        named = _pictures(recording, {image for _, image in addresses if image}, source)

    def find(frame: int | None, image: str) -> int | str:
        if image in named:
            if isinstance(found := named[image], str):
                return found
            if len(found) == 1 or frame in found:
                return found[0] if frame not in found else frame
            return f"{len(found)} pictures are named {image}; give its folder too"
        if image.lower().endswith(VIDEOS):
            if _parts(image)[0] not in re.split(r"/| and ", recording.name.lower()):
                return f"{image} is another recording"
        elif image and frame is None:
            return f"the recording's frames have no names such as {image}; give a frame number"
        if frame is None:
            only = len(indices) == 1
            return min(indices) if only else "it names no frame; add a frame column, or --frame"
        return frame if frame in indices else f"the recording has no frame {frame}"

    answers = {address: find(*address) for address in set(addresses)}
    return [answers[address] for address in addresses]


def picture_name(recording: Recording, index: int, source: str = "left") -> str:
    """A frame's picture file, or "" in a bag or a video."""
    return _view(recording, index, source).name if isinstance(recording, FolderRecording) else ""


def held_pair(recording: Recording, index: int, calibrator: Calibrator) -> HeldPair:
    """One frame, ready for its points. What the user should know of it goes into the notes."""
    pair = HeldPair(recording.sample(index).capture, calibrator)
    if pair.optics.remark:
        recording.note(pair.optics.remark)
    return pair


def held_pairs(
    recording: Recording, frames: Sequence[int | str]
) -> Iterator[tuple[list[int], int | None, HeldPair | str]]:
    """For each of `find_frames`' answers: its rows, the frame, and the pair or why there is none.

    The next pair is read while the caller works. It is an error if no row has a pair.
    """
    rows, calibrator = defaultdict(list), Calibrator(recording.settings)
    for row, frame in enumerate(frames):
        rows[frame].append(row)
    wanted = sorted(frame for frame in rows if isinstance(frame, int))

    def read(index: int) -> HeldPair | str:
        try:
            return held_pair(recording, index, calibrator)
        except NO_PAIR as error:
            return str(error)

    reasons, found = [frame for frame in rows if isinstance(frame, str)], False
    yield from ((rows[reason], None, reason) for reason in reasons)
    with ThreadPoolExecutor(1) as thread:
        coming = (thread.submit(read, index) for index in wanted)
        ahead = next(coming, None)
        for index in tqdm(wanted, unit="frame", disable=len(wanted) < 2 or None):
            assert ahead
            pair, ahead = ahead.result(), next(coming, None)
            if isinstance(pair, str):
                reasons.append(pair)
            found |= not isinstance(pair, str)
            yield rows[index], index, pair
    if not found:
        raise InputError(f"no row can be measured on {recording.name}: {reasons[-1]}")


def _view(recording: FolderRecording, index: int, side: str) -> Path:
    files = recording.files[index]
    return files.right if side == "right" and files.right else files.left


def _parts(name: str) -> list[str]:
    """A path from its end, as any system writes it."""
    return [part for part in re.split(r"[/\\]", name.lower())[::-1] if part not in ("", ".")] or [
        ""
    ]


def _pictures(
    recording: FolderRecording, names: Iterable[str], source: str
) -> dict[str, list[int] | str]:
    """The frames whose path agrees furthest with each name, which may lack its suffix."""
    other = "right" if source == "left" else "left"
    endings: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in recording.indices:
        for side in source, other:
            path = _view(recording, index, side).absolute()
            file, *folders = _parts(str(path))
            for depth in range(len(folders) + 1):
                for last in file, path.stem.lower():
                    endings[(last, *folders[:depth])][side].append(index)
    found: dict[str, list[int] | str] = {}
    agreement: dict[str, int] = {}
    for name in names:
        parts = tuple(_parts(name))
        length = next((n for n in range(len(parts), 0, -1) if parts[:n] in endings), 0)
        if not length:
            found[name] = f"the recording has no picture {name}"
        elif frames := endings[parts[:length]].get(source):
            found[name] = frames
            if len(parts) > 1:
                agreement[name] = length
        else:
            found[name] = f"{name} is a {other} picture, and pixels are taken from the {source} one"
    # A folder that differs may only have moved, unless the table names one that agrees as well.
    best = max(agreement.values(), default=0)
    strays = {name for name, length in agreement.items() if length < len(_parts(name))}
    rivals = {tuple(_parts(name)[best:]) for name, length in agreement.items() if length == best}
    for name in strays:
        if agreement[name] < best or len(rivals) > 1:
            found[name] = f"{name} lies in another folder than the recording's pictures"
    return found
