"""Self-contained HTML pages from results. The templates escape every name and message."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sav_ros.evaluation.figures import ALL_PIXELS, FIGURES
from sav_ros.evaluation.gallery import Gallery, scale_picture
from sav_ros.evaluation.ranking import RANKED_BY
from sav_ros.evaluation.verdict import number

PLOT_SIZE = 440, 150


def stereo_page(result: Mapping[str, Any], gallery: Gallery, params: str) -> str:
    """One recording's report."""
    timeline, (shots, worst) = result["timeline"], gallery.finished()
    plots = [_plot(name, timeline) for name in next(iter(timeline["methods"].values()))]
    order = result["ranking"]["order"]
    return _render(
        "stereo.html",
        result=result,
        params=params,
        rows=[row for name in FIGURES if (row := _row(name, result))],
        plots=list(filter(None, plots)),
        shots=list(map(asdict, shots)),
        worst=worst,
        sides=order[:2] if len(order) > 1 else ["left image", *order],
        scale=scale_picture(),
    )


def planar_page(result: Mapping[str, Any]) -> str:
    """The report on HPatches sequences."""
    return _render("planar.html", result=result)


def index_page(rows: Sequence[tuple[str, str, Mapping[str, Any] | None, str]]) -> str:
    """Ranks (folder, input, result, error) rows by the first method's figure, the worst first."""
    done = [
        {"folder": folder, "result": result, "figures": next(iter(result["methods"].values()))}
        for folder, _, result, _ in rows
        if result
    ]
    known = (k for k in RANKED_BY if all(row["figures"].get(k) is not None for row in done))
    key = next(known, "density")
    done.sort(key=lambda row: row["figures"][key], reverse=key != "density")
    failed = [(name, error) for _, name, result, error in rows if not result]
    return _render("index.html", done=done, failed=failed, key=key, figure=FIGURES[key])


def _row(name: str, result: Mapping[str, Any]) -> dict[str, Any] | None:
    """A best value is marked only where it shows the more accurate method."""
    values, ranking = [figures[name] for figures in result["methods"].values()], result["ranking"]
    if not (known := [value for value in values if value is not None]):
        return None
    clear = name == ranking["figure"] and all(each["clear"] for each in ranking["duels"].values())
    # Errors over kept pixels reward keeping few.
    telling = clear or (FIGURES[name].group == ALL_PIXELS and name != ranking["figure"])
    counts = sorted({each[name] for each in result["measured_frames"].values() if name in each})
    return {
        "name": name,
        "figure": FIGURES[name],
        "cells": values,
        "best": min(known) if telling and len(known) > 1 else None,
        "frames": " to ".join(map(str, sorted({counts[0], counts[-1]}))),
    }


def _plot(name: str, timeline: Mapping[str, Any]) -> dict[str, Any] | None:
    """SVG paths, broken where a figure is missing."""
    seconds, curves = timeline["seconds"], [each[name] for each in timeline["methods"].values()]
    known = [value for curve in curves for value in curve if value is not None]
    if not known or len(seconds) < 2:
        return None
    top, (width, height), paths = max(known) * 1.05 or 1, PLOT_SIZE, []
    for curve in curves:
        runs = groupby(enumerate(curve), lambda point: point[1] is not None)
        lines = (
            [f"{width * i / (len(curve) - 1):.1f},{height * (1 - y / top):.1f}" for i, y in run]
            for present, run in runs
            if present
        )
        paths.append("".join(f"M{line[0]}L{' '.join(line)}" for line in lines))
    return {"figure": FIGURES[name], "top": top, "end": seconds[-1], "paths": paths}


@cache
def _templates() -> Environment:
    loader = PackageLoader(__package__)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["number"] = number
    return templates


def _render(name: str, **values: Any) -> str:
    return _templates().get_template(name).render(plot_size=PLOT_SIZE, **values)
