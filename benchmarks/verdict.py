"""How often the figures that need no truth order two methods as the hidden truth does.

python benchmarks/verdict.py [--clips 24] [--seed 2000] [RECORDING_WITH_TRUTH ...]
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, count
from pathlib import Path

import cv2
import numpy as np

from sav_ros import StereoMatcher
from sav_ros.evaluation.glimpse import Glimpse
from sav_ros.evaluation.methods import METHODS
from sav_ros.evaluation.metrics import Estimate, errors, photometric_errors
from sav_ros.evaluation.ranking import Ranking
from sav_ros.evaluation.truth_free import TruthFree
from sav_ros.images import Array, to_grey
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.recording import TRUTH
from sav_ros.recordings.settings import OfflineSettings
from sav_ros.training.scenes.clips import random_clip

Clip = list[tuple[Array, Array, Array]]
MATCHERS = {
    name: (name, 1) for name in ("balanced", "fast", "accurate", "sgbm-tuned", "sgbm", "bm")
}
MATCHERS["half"] = "balanced", 2
CHEATS = "frozen", "blurred"
FIGURES = "inconsistency", "contradicted", "wobble", "photometric"
SIZE, LENGTH = (320, 240), 8


def estimates(clip: Clip) -> Iterator[dict[str, Estimate]]:
    """Each matcher's, and two cheats made from the first one's."""
    limit = 32 * int(np.nanmax([truth for *_, truth in clip]).clip(32, 255) // 32 + 1)
    matchers = {
        name: StereoMatcher(**METHODS[method], max_disparity=limit // factor)
        for name, (method, factor) in MATCHERS.items()
    }
    first = None
    for left, right, _ in clip:
        found = {}
        for name, matcher in matchers.items():
            scale = {"fx": 1 / MATCHERS[name][1], "fy": 1 / MATCHERS[name][1]}
            views = (
                cv2.resize(v, None, **scale, interpolation=cv2.INTER_AREA) for v in (left, right)
            )
            result = matcher.process(*views)
            found[name] = Estimate(result.disparity.clip(0, limit), result.valid).sized_like(left)
        own = found["balanced"]
        first = first or own
        blurred = Estimate(cv2.GaussianBlur(own.disparity, (0, 0), 4), own.valid)
        yield found | {"frozen": first, "blurred": blurred}


def judge(clip: Clip, counts: Counter[str]) -> bool:
    """Add the clip's cases to `counts`. False if the camera's motion was not found."""
    names = [*MATCHERS, *CHEATS]
    truth_free, ranking, rows, wrong = TruthFree(len(clip)), Ranking(names), [], Counter[str]()
    for (left, right, truth), found in zip(clip, estimates(clip), strict=True):
        row = truth_free.add(Glimpse(left, right, found), left.shape[1])
        for name, each in found.items():
            wrong[name] += errors(each, truth)["bad2"]
            row[name] |= photometric_errors(each, to_grey(left), to_grey(right), 0)
            row[name]["density"] = 100 * each.valid.mean()
        ranking.add(row)
        rows.append(row)
    if ranking.figure is None:
        return False

    def lower(figure: str, a: str, b: str) -> bool:
        return sum(row[a].get(figure, 0) - row[b].get(figure, 0) for row in rows) < 0

    for pair in combinations(MATCHERS, 2):
        better, worse = sorted(pair, key=lambda name: wrong[name])
        if wrong[worse] >= 1.2 * wrong[better]:
            counts["pairs"] += 1
            counts.update(figure for figure in FIGURES if lower(figure, better, worse))
            counts["right"] += ranking.beats(better, worse)
            counts["wrong"] += ranking.beats(worse, better)
    for cheat in CHEATS:
        counts[f"{cheat} lower"] += lower("inconsistency", cheat, "balanced")
        counts[f"{cheat} wins"] += ranking.beats(cheat, "balanced")
    counts["clips"] += 1
    return True


def show(title: str, counts: Counter[str]) -> None:
    """Cases are the pairs of matchers whose bad-2 differs by a fifth or more."""
    cases = max(counts["pairs"], 1)
    print(f"{title}: {counts['clips']} judged, {counts['unjudged']} without motion to judge by")
    for figure in FIGURES:
        print(f"  {figure:13} right in {counts[figure]} of {cases}: {counts[figure] / cases:.1%}")
    open_ = cases - counts["right"] - counts["wrong"]
    print(f"  the verdict   right {counts['right']}, wrong {counts['wrong']}, cannot tell {open_}")
    for cheat in CHEATS:
        lower, wins = counts[f"{cheat} lower"], counts[f"{cheat} wins"]
        print(f"  {cheat:13} beside its source: a lower figure in {lower}, the verdict in {wins}")


def main() -> None:
    """Rendered clips until enough have a moving camera, and then each recording."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", type=Path)
    parser.add_argument("--clips", type=int, default=24)
    parser.add_argument("--seed", type=int, default=2000)
    arguments, counts = parser.parse_args(), Counter[str]()
    seeds = count(arguments.seed)
    while counts["clips"] < arguments.clips:
        frames = random_clip(np.random.default_rng(next(seeds)), SIZE, LENGTH)
        clip = [(frame.left, frame.right, frame.truth) for frame in frames]
        still = np.array_equal(clip[0][2], clip[-1][2], equal_nan=True)
        counts["unjudged"] += still or not judge(clip, counts)
    show("rendered", counts)
    for path in arguments.recordings:
        counts, settings = Counter[str](), OfflineSettings()
        with open_recording([path], settings) as recording:
            clip = [
                (pair.left, pair.right, sample.maps[TRUTH]().disparity(pair))
                for sample, pair in recording.prepared(settings)
            ]
        counts["unjudged"] += not judge(clip, counts)
        show(path.name, counts)


if __name__ == "__main__":
    main()
