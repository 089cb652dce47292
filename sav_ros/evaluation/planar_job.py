"""A folder of HPatches sequences, from its path to its result and its report."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from runpy import run_path

from tqdm import tqdm

from sav_ros.errors import SettingsError
from sav_ros.evaluation.hpatches import FeatureMatcher, score_hpatches
from sav_ros.evaluation.job import FORMAT, Outcome, Result
from sav_ros.evaluation.report import planar_page


def evaluate_sequences(folder: Path, matchers: Sequence[str]) -> Outcome:
    """Each of `matchers` is `module:function` or `file.py:function`."""
    functions = {name: _function(name) for name in matchers}
    with tqdm(unit="pair", disable=None) as bar:
        scores = score_hpatches(folder, functions, lambda _: bar.update())
    result: Result = {"format": FORMAT, "kind": "planar", "input": str(folder)}
    result |= {
        "methods": {
            each.name: {name: span.mean for name, span in each.summary.items()}
            | {"failures": each.failures}
            for each in scores.methods
        },
        "intervals": {
            each.name: {name: [span.low, span.high] for name, span in each.summary.items()}
            for each in scores.methods
        },
        "pairs": {each.name: list(map(asdict, each.pairs)) for each in scores.methods},
        "notes": [f"{name} is not a viewpoint sequence; left out" for name in scores.skipped],
    }
    result = json.loads(json.dumps(result), parse_constant=lambda _: None)
    return Outcome(result, planar_page(result))


def _function(name: str) -> FeatureMatcher:
    home, _, function = name.rpartition(":")
    try:
        found = run_path(home)[function] if home.endswith(".py") else resolve_name(name)
    except (AttributeError, ImportError, KeyError, ValueError) as error:
        raise SettingsError(f"cannot load the matcher {name!r}: {error!r}") from error
    if not callable(found):
        raise SettingsError(f"the matcher {name!r} must be module:function or file.py:function")
    return found
