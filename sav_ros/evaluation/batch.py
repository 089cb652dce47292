"""Many recordings through one executor: local processes, or a Dask cluster."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from multiprocessing import active_children, get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sav_ros.errors import InputError, SavError, needs_extra
from sav_ros.evaluation.fingerprint import fingerprint, named_files, software
from sav_ros.evaluation.job import FORMAT, RESULT, Job, Outcome, Result, output_in
from sav_ros.evaluation.report import index_page
from sav_ros.recordings.files import claimed, write_whole

INDEX = "index.html"


@dataclass
class Entry:
    """One recording of a batch. It ends with a result or an error."""

    job: Job
    folder: Path
    fingerprint: str
    """Taken before the job runs, so that a file that changes meanwhile is not vouched for."""
    result: Result | None = None
    error: str = ""


def run_batch(
    jobs: list[Job], folder: Path, processes: int, cluster: str = "", overwrite: bool = False
) -> list[Entry]:
    """Write each job's files and an index page. A job whose result is already there is not run."""
    with claimed(folder / INDEX):
        entries = [Entry(job, folder / _name(job.paths[0]), _fingerprint(job)) for job in jobs]
        for entry in entries * (not overwrite):
            entry.result = _finished(entry)
        waiting = [entry for entry in entries if entry.result is None]
        with _executor(processes, cluster) as executor:
            run = _run if cluster else _run_apart
            futures = {executor.submit(run, entry.job): entry for entry in waiting}
            for future in tqdm(as_completed(futures), total=len(futures), unit="bag", disable=None):
                entry = futures.pop(future)
                try:
                    _keep(entry, future.result())
                except Exception as error:  # whatever one bag does, the others go on
                    entry.error = _reason(error)
        rows = [(e.folder.name, str(e.job.paths[0]), e.result, e.error) for e in entries]
        write_whole(folder / INDEX, index_page(rows).encode(errors="replace"))
    return entries


def _keep(entry: Entry, outcome: Outcome) -> None:
    if outcome.result["software"] != software():
        raise SavError("its worker runs another version of sav_ros, its weights or its libraries")
    outcome.result["fingerprint"], job = entry.fingerprint, entry.job
    inputs = [*job.paths, *named_files(job.methods, job.settings)]
    with output_in(entry.folder, inputs, overwrite=True) as output:
        outcome.write(output, entry.folder)
    entry.result = outcome.result


def _name(path: Path) -> str:
    """Safe in a link, and different for two bags of one name."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", path.resolve().name)[:80]
    return f"{plain}-{sha256(bytes(path.resolve())).hexdigest()[:8]}"


def _fingerprint(job: Job) -> str:
    return fingerprint(job.paths, job.methods, job.settings, job.truth, job.camera_rate)


def _finished(entry: Entry) -> Result | None:
    path, stored = entry.folder / RESULT, {}
    if not path.exists():
        return None
    with suppress(TypeError, ValueError):
        stored = dict(json.loads(path.read_bytes()))
    causes = {
        "another version of sav_ros, its weights or its libraries": (
            stored.get("format") != FORMAT or stored.get("software") != software()
        ),
        "other settings, weights or input": stored.get("fingerprint") != entry.fingerprint,
    }
    if cause := next(filter(causes.get, causes), None):
        raise InputError(f"{path} comes from {cause}; choose another --output, or pass --overwrite")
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


def _run(job: Job) -> Outcome:
    """The outcome says what made it, since a cluster's workers have their own installation."""
    made_by, outcome = software(), job.run()
    outcome.result["software"] = made_by
    return outcome


def _run_apart(job: Job) -> Outcome:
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
    if not isinstance(answer, Outcome):
        raise SavError(answer or f"its process died with status {process.exitcode}")
    return answer


def _answer(job: Job, sender: Connection) -> None:
    with suppress(KeyboardInterrupt):
        try:
            sender.send(_run(job))
        except Exception as error:
            sender.send(_reason(error))


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, SavError | OSError) else f"internal error: {error!r}"
