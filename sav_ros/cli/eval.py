"""`sav eval`."""

from dataclasses import replace
from math import isnan
from pathlib import Path
from textwrap import fill
from typing import Any

import click

from sav_ros.cli._options import EXISTING, NEW_FOLDER, OVERWRITE, options_of
from sav_ros.errors import InputError, SettingsError
from sav_ros.evaluation.figures import FIGURES
from sav_ros.evaluation.methods import DEFAULT_METHODS, METHODS
from sav_ros.evaluation.thresholds import Threshold
from sav_ros.recordings.settings import OfflineSettings

THRESHOLD_MISSED = 3
_PRINTED = "bad2", "epe", "tepe", "density", "inconsistency", "wobble", "milliseconds"


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option("--output", "-o", type=NEW_FOLDER, default="report", help="Folder for the report.")
@OVERWRITE
@click.option(
    "--method", "-m", "methods", multiple=True, default=DEFAULT_METHODS,
    help=f"{', '.join(METHODS)}, as NAME[=WEIGHTS][,SETTING=VALUE...]; or a bag's /topic. "
    "Repeat it for each.",
)  # fmt: skip
@click.option("--truth", default="", help="The bag's topic of true depth or disparity.")
@click.option(
    "--camera-rate", type=click.FloatRange(0, 10_000), default=0.0,
    help="Pairs a second that params.yaml must hold. 0 takes the recording's rate.",
)  # fmt: skip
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
    from sav_ros.evaluation.fingerprint import named_files
    from sav_ros.evaluation.job import FILES, Job, output_in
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
    named = named_files(methods, settings)
    if values["truth"] and f"/{values['truth'].lstrip('/')}" in methods:
        raise SettingsError(f"{values['truth']} is given as both a method and the truth")
    if isnan(values["camera_rate"]):
        raise SettingsError("--camera-rate is nan; it must be a number")
    job = Job(inputs, methods, settings, values["truth"], values["camera_rate"])
    halves = len(inputs) == 2 and not settings.side_by_side and all(map(is_one_view, inputs))
    if planar or halves or (len(inputs) == 1 and not values["cluster"]):
        with output_in(output, [*inputs, *named], overwrite) as files:
            outcome = evaluate_sequences(inputs[0], values["matchers"]) if planar else job.run(True)
            outcome.write(files, output)
        _print(result := outcome.result, hpatches.FIGURES if planar else _PRINTED)
        written = (str(output / name) for name in FILES if (output / name).exists())
        click.echo(f"Wrote {', '.join(written)}.")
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
    from sav_ros.evaluation.verdict import number

    methods = result["methods"]
    names = tuple(n for n in names if any(each[n] is not None for each in methods.values()))
    width = max(map(len, methods))
    click.echo(" " * width + "".join(f"{name:>14}" for name in names))
    for method, figures in methods.items():
        click.echo(method.ljust(width) + "".join(f"{number(figures[n]):>14}" for n in names))
    for paragraph in result.get("verdict", ()):
        click.echo(f"\n{fill(paragraph, 100, break_on_hyphens=False, break_long_words=False)}")
    for note in result["notes"]:
        click.echo(f"Note: {note}", err=True)
