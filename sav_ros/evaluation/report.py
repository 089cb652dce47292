"""Self-contained HTML pages from results. The templates escape every name and message."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from math import floor, log10
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sav_ros.evaluation.figures import FIGURES
from sav_ros.evaluation.gallery import Gallery

PLOT_SIZE = 440, 150
_RANKED_BY = "bad2", "photometric"


def number(value: float | None) -> str:
    """About three significant digits, never an exponent; a dash for None."""
    if value is None or isinstance(value, int):
        return "-" if value is None else str(value)
    return f"{value:.{min(max(2 - floor(log10(abs(value) or 100)), 0), 5)}f}"


def stereo_page(result: Mapping[str, Any], gallery: Gallery) -> str:
    """One recording's report."""
    methods, rows = result["methods"], []
    for name, figure in FIGURES.items():
        values = [figures[name] for figures in methods.values()]
        if known := [value for value in values if value is not None]:
            best = (max if figure.more_is_better else min)(known) if len(known) > 1 else None
            rows.append({"name": name, "figure": figure, "cells": values, "best": best})
    timeline = result["timeline"]
    plots = [_plot(name, timeline) for name in next(iter(timeline["methods"].values()))]
    shown = {"rows": rows, "plots": [plot for plot in plots if plot], "gallery": gallery}
    return _render("stereo.html", result=result, **shown)


def planar_page(result: Mapping[str, Any]) -> str:
    """The report on HPatches sequences."""
    return _render("planar.html", result=result)


def index_page(rows: Sequence[tuple[str, str, Mapping[str, Any] | None, str]]) -> str:
    """Ranks (folder, input, result, error) rows by the first method's error, the worst first."""
    done = [
        {"folder": folder, "result": result, "figures": next(iter(result["methods"].values()))}
        for folder, _, result, _ in rows
        if result
    ]
    key = next((k for k in _RANKED_BY if all(row["figures"][k] is not None for row in done)), "")
    done.sort(key=lambda row: row["figures"][key], reverse=True)
    failed = [(name, error) for _, name, result, error in rows if not result]
    return _render("index.html", done=done, failed=failed, key=key, figure=FIGURES[key])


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
