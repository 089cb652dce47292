"""`sav eval`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import EXISTING, NEW_FOLDER, OVERWRITE, options_of
from sav_ros.errors import InputError, SettingsError
from sav_ros.evaluation.figures import FIGURES
from sav_ros.evaluation.methods import DEFAULT_METHODS, METHODS, is_topic, settings_of
from sav_ros.evaluation.thresholds import Threshold
from sav_ros.recordings.files import check_unused
from sav_ros.recordings.settings import OfflineSettings

THRESHOLD_MISSED = 3
_PRINTED = "bad2", "epe", "tepe", "density", "photometric", "flicker", "milliseconds"


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option("--output", "-o", type=NEW_FOLDER, default="report", help="Folder for the report.")
@OVERWRITE
@click.option(
    "--method", "-m", "methods", multiple=True, default=DEFAULT_METHODS,
    help=f"{', '.join(METHODS)}, any with =WEIGHTS; or a bag's /topic. Repeat it for each.",
)  # fmt: skip
@click.option("--truth", default="", help="The bag's topic of true depth or disparity.")
@click.option("--matcher", "matchers", multiple=True, help="HPatches: also score FILE.py:FUNCTION.")
@click.option("--fail-over", multiple=True, help="FIGURE=NUMBER, for the first method: exit 3.")
@click.option("--fail-under", multiple=True, help="Likewise, if the figure is lower.")
@click.option("--jobs", type=click.IntRange(0), default=0, help="Bags at a time; 0 is one a core.")
@click.option("--cluster", default="", help="The address of a Dask scheduler to run them on.")
@options_of(OfflineSettings, "model", "preset", "weights", "stereo_algorithm")
def command(inputs: tuple[Path, ...], output: Path, overwrite: bool, **values: Any) -> None:
    """Compare matchers on recordings, or registrations on HPatches sequences.

    INPUTS is a recording as for `sav run`, or many bags or folders, or a folder of sequences.
    """
    from sav_ros.evaluation import hpatches
    from sav_ros.evaluation.job import REPORT, RESULT, Job, save
    from sav_ros.evaluation.planar_job import evaluate_sequences
    from sav_ros.evaluation.sequences import find_sequences
    from sav_ros.recordings.opening import is_one_view

    planar = len(inputs) == 1 and bool(find_sequences(inputs[0]))
    if values["matchers"] and not planar:
        raise SettingsError(f"--matcher is for HPatches sequences, and {inputs[0]} holds none")
    thresholds = [
        Threshold.parse(text, floor, (*hpatches.FIGURES, "failures") if planar else FIGURES)
        for option, floor in (("fail_over", False), ("fail_under", True))
        for text in values[option]
    ]
    settings, methods = OfflineSettings.picked_from(values), tuple(dict.fromkeys(values["methods"]))
    for method in methods:
        is_topic(method) or settings_of(method, settings)
    job = Job(inputs, methods, settings, values["truth"])
    halves = (
        len(inputs) == 2 and settings.images != "side_by_side" and all(map(is_one_view, inputs))
    )
    if planar or halves or (len(inputs) == 1 and not values["cluster"]):
        check_unused(overwrite, output / RESULT, output / REPORT)
        result, page = (
            evaluate_sequences(inputs[0], values["matchers"]) if planar else job.run(True)
        )
        save(output, result, page)
        _print(result, hpatches.FIGURES if planar else _PRINTED)
        click.echo(f"Wrote {output / REPORT} and {output / RESULT}.")
        results, failures = [result], list[str]()
    else:
        results, failures = _batch(job, output, values["jobs"], values["cluster"], overwrite)
    misses = [miss for result in results for each in thresholds if (miss := each.miss(result))]
    for miss in misses:
        click.echo(miss, err=True)
    if failures:
        raise InputError(f"{len(failures)} of {len(inputs)} failed:\n" + "\n".join(failures))
    if misses:
        raise SystemExit(THRESHOLD_MISSED)


def _batch(
    job: Any, output: Path, processes: int, cluster: str, overwrite: bool
) -> tuple[list[Any], list[str]]:
    import cv2

    from sav_ros.evaluation.batch import INDEX, run_batch
    from sav_ros.kernels.workers import default_count

    paths, cores = list(dict.fromkeys(map(Path.resolve, job.paths))), cv2.getNumberOfCPUs()
    processes = min(processes or cores, len(paths))
    threads = job.settings.threads or (
        0 if cluster else min(max(cores // processes, 1), default_count())
    )
    job = replace(job, settings=replace(job.settings, threads=threads))
    jobs = [replace(job, paths=(path,)) for path in paths]
    entries = run_batch(jobs, output, processes, cluster, overwrite)
    click.echo(f"Wrote {output / INDEX}.")
    failures = [f"{each.job.paths[0]}: {each.error}" for each in entries if each.error]
    return [each.result for each in entries if each.result], failures


def _print(result: Any, names: tuple[str, ...]) -> None:
    from sav_ros.evaluation.report import number

    methods = result["methods"]
    names = tuple(n for n in names if any(each[n] is not None for each in methods.values()))
    width = max(map(len, methods))
    click.echo(" " * width + "".join(f"{name:>13}" for name in names))
    for method, figures in methods.items():
        click.echo(method.ljust(width) + "".join(f"{number(figures[n]):>13}" for n in names))
    for note in result["notes"]:
        click.echo(f"Note: {note}", err=True)
