"""`sav run`: a recording's depth, with reading, matching and writing side by side."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from sav_ros.errors import InputError
from sav_ros.pipeline.depth import DepthStream
from sav_ros.pipeline.preparation import Rectified
from sav_ros.recordings.files import files_named, uninterrupted
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.recording import Sample
from sav_ros.recordings.results import Results, names_for
from sav_ros.recordings.run_folder import RunFolder
from sav_ros.recordings.settings import OfflineSettings, ResultSettings

T = TypeVar("T")
_AHEAD = 3


def run_recording(
    paths: list[Path],
    folder: Path,
    settings: OfflineSettings,
    outputs: ResultSettings,
    overwrite: bool = False,
    tell: Callable[[list[str]], None] = lambda _: None,
) -> int:
    """Write every pair's results into `folder`, and return their number.

    `tell` is given the notes for the user, also when the run fails.
    """
    with ExitStack() as stack:
        inputs = [*paths, *files_named(settings)]
        place = stack.enter_context(RunFolder(folder, names_for(outputs), inputs, overwrite))
        recording = stack.enter_context(open_recording(paths, settings))
        results, stream = Results(place, recording, outputs), DepthStream(settings)
        stack.callback(lambda: tell(results.notes))
        reader, writer = stack.enter_context(ThreadPoolExecutor(1)), ThreadPoolExecutor(1)

        @stack.push
        def finish(failure: object, *_: object) -> None:
            with uninterrupted():
                writer.shutdown()
                results.close(complete=failure is None)
                if not results.conditions.usable:
                    place.discard()

        pending: deque[Sample] = deque()
        writes: deque[Future[None]] = deque()

        def pairs() -> Iterator[Rectified]:
            for sample, pair in _read_ahead(recording.prepared(settings), reader):
                pending.append(sample)
                yield pair

        bar = tqdm(stream.run(pairs()), total=recording.expected, unit="pair", disable=None)
        for frame in stack.enter_context(bar):
            writes.append(writer.submit(results.add, pending.popleft(), frame))
            if len(writes) > _AHEAD:
                writes.popleft().result()
        for write in writes:
            write.result()
        if not results.conditions.usable:
            reason = " ".join(filter(None, (frame.fault, frame.too_near)))
            raise InputError(f"no depth came of {recording.name}: {reason}")
    return results.conditions.frames


def _read_ahead(items: Iterator[T], thread: ThreadPoolExecutor) -> Iterator[T]:
    ahead = deque(thread.submit(next, items, None) for _ in range(_AHEAD))
    while (item := ahead.popleft().result()) is not None:
        ahead.append(thread.submit(next, items, None))
        yield item
