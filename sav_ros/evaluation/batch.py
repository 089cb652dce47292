"""Many recordings through one executor: local processes, or a Dask cluster."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from multiprocessing import active_children, get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sav_ros.errors import InputError, SavError, needs_extra
from sav_ros.evaluation.job import FORMAT, RESULT, Job, Result, save
from sav_ros.evaluation.report import index_page
from sav_ros.recordings.files import write_whole

INDEX = "index.html"


@dataclass
class Entry:
    """One recording of a batch. It ends with a result or an error."""

    job: Job
    folder: Path
    result: Result | None = None
    error: str = ""


def run_batch(
    jobs: list[Job], folder: Path, processes: int, cluster: str = "", overwrite: bool = False
) -> list[Entry]:
    """Write each job's files and an index page. A job whose result is already there is not run."""
    entries = [Entry(job, folder / _name(job.paths[0])) for job in jobs]
    for entry in entries * (not overwrite):
        entry.result = _finished(entry)
    waiting = [entry for entry in entries if entry.result is None]
    with _executor(processes, cluster) as executor:
        run = Job.run if cluster else _run_apart
        futures = {executor.submit(run, entry.job): entry for entry in waiting}
        for future in tqdm(as_completed(futures), total=len(futures), unit="bag", disable=None):
            entry = futures.pop(future)
            try:
                result, page = future.result()
            except Exception as error:  # whatever one bag does, the others go on
                entry.error = _reason(error)
                continue
            entry.result = result | {"fingerprint": _fingerprint(entry.job)}
            save(entry.folder, entry.result, page)
    rows = [(e.folder.name, str(e.job.paths[0]), e.result, e.error) for e in entries]
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / INDEX, index_page(rows).encode(errors="replace"))
    return entries


def _name(path: Path) -> str:
    """Safe in a link, and different for two bags of one name."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", path.resolve().name)[:80]
    return f"{plain}-{sha256(bytes(path.resolve())).hexdigest()[:8]}"


def _fingerprint(job: Job) -> str:
    """Changes with the job's settings, and with the size or date of any file that it reads."""
    settings = replace(job.settings, threads=0)
    named = [settings.calibration, settings.right_calibration]
    named += [method.partition("=")[2] for method in job.methods]
    tops = [*job.paths, *map(Path, filter(None, named))]
    files = [path for top in tops for path in (top, *sorted(top.rglob("*"))) if path.is_file()]
    marks = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return sha256(repr((job.methods, job.truth, settings, marks)).encode()).hexdigest()


def _finished(entry: Entry) -> Result | None:
    path, stored = entry.folder / RESULT, {}
    if not path.exists():
        return None
    with suppress(TypeError, ValueError):
        stored = dict(json.loads(path.read_bytes()))
    if (stored.get("format"), stored.get("fingerprint")) != (FORMAT, _fingerprint(entry.job)):
        raise InputError(
            f"{path} comes from other settings or input; choose another --output, or pass "
            "--overwrite"
        )
    return stored


@contextmanager
def _executor(processes: int, cluster: str) -> Iterator[Executor]:
    if cluster:
        with needs_extra("dask", "a Dask cluster"):
            from distributed import Client
        with Client(cluster, timeout=10) as client:
            yield client.get_executor(pure=False)
        return
    others, pool = set(active_children()), ThreadPoolExecutor(processes)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for process in set(active_children()) - others:
            process.terminate()


def _run_apart(job: Job) -> tuple[Result, str]:
    """In a process of its own, since a crash would break every job of a shared pool."""
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(job, sender), daemon=True)
    with receiver:
        with sender:
            process.start()
        try:
            answer: Any = receiver.recv()
        except EOFError:
            answer = None
    process.join()
    if not isinstance(answer, tuple):
        raise SavError(answer or f"its process died with status {process.exitcode}")
    return answer


def _answer(job: Job, sender: Connection) -> None:
    with suppress(KeyboardInterrupt):
        try:
            sender.send(job.run())
        except Exception as error:
            sender.send(_reason(error))


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, SavError | OSError) else f"internal error: {error!r}"
