"""A result in plain sentences: what is best, what it costs, what is wrong, and what to launch."""

from collections.abc import Iterator, Mapping
from math import floor, log10
from typing import Any

_ROWS_PX = 0.5
_OFFSET_MS = 1.0


def number(value: float | None) -> str:
    """About three significant digits, never an exponent; a dash for None."""
    if value is None or isinstance(value, int):
        return "-" if value is None else str(value)
    return f"{value:.{min(max(2 - floor(log10(abs(value) or 100)), 0), 5)}f}"


def verdict(result: Mapping[str, Any]) -> list[str]:
    """Up to four short paragraphs."""
    parts = _best(result), _cost(result), _faults(result), _launch(result)
    return list(filter(None, map(" ".join, parts)))


def _best(result: Mapping[str, Any]) -> Iterator[str]:
    methods, ranking = result["methods"], result["ranking"]
    key, first, duels = ranking["figure"], ranking["order"][0], ranking["duels"]
    if all(each["frames_without_depth"] == each["frames"] for each in methods.values()):
        yield "No method gave any depth here."
        return
    if key is None:
        yield from _unranked(result)
        return
    unit = "%" if key == "bad2" else ""
    measure = (
        "{value}% of the pixels of {first} are over 2 px from the truth"
        if key == "bad2"
        else "The inconsistency of {first} is {value}"
    )
    clear = [name for name, duel in duels.items() if duel["clear"]]
    level = [name for name in duels if name not in clear]
    if not duels:
        yield f"{measure.format(first=first, value=number(methods[first][key]))}."
    elif not level:
        yield f"{first} is the best here."
    elif key == "bad2":
        yield f"{_listed([first, *level])} are level here."
    else:
        yield f"This recording cannot tell {first} from {_listed(level, 'or')}."
    if shared := {name: duel for name, duel in duels.items() if duel["frames"]}:
        own = next(iter(shared.values()))["first"]
        others = [
            f"{number(duel['other'])}{unit} for {name}"
            + f" ({number(duel['first'])}{unit} for {first} on the same frames)"
            * (number(duel["first"]) != number(own))
            for name, duel in shared.items()
        ]
        yield f"{measure.format(first=first, value=number(own))}, against {_listed(others)}."
    if clear and level:
        yield f"Its lead over {_listed(clear)} is clear."
    if key != "bad2":
        yield "That figure counts depth that wobbles, or that other views contradict. There is no"
        yield "truth, so an error that every view agrees with is not counted."


def _unranked(result: Mapping[str, Any]) -> Iterator[str]:
    methods = result["methods"]
    question = "which method is the most accurate" if len(methods) > 1 else "how accurate it is"
    cause = (
        "the camera's own motion, if it had any, could not be followed"
        if result["health"]["pair_rate_hz"]
        else "no frame follows another"
    )
    yield f"This recording cannot tell {question}: there is no truth, and {cause}."
    yield "Record a few seconds while the camera moves through a still, textured scene."
    if len(steady := {k: v["wobble"] for k, v in methods.items() if v["wobble"] is not None}) > 1:
        wobbles = [f"{number(value)} px for {name}" for name, value in steady.items()]
        yield f"The depth wobbles by {_listed(wobbles)}, but a steady map can still be wrong."


def _cost(result: Mapping[str, Any]) -> Iterator[str]:
    for name in result["ranking"]["order"][:3]:
        figures = result["methods"][name]
        spent = figures["milliseconds"]
        timed = f" and takes {number(spent)} ms a frame" if spent else ""
        yield f"{name} gives depth for {figures['density']:.0f}% of the image{timed}."


def _faults(result: Mapping[str, Any]) -> Iterator[str]:
    health, frames, scene = result["health"], result["frames"], result["scene"]
    figures = result["methods"][result["ranking"]["order"][0]]
    stopped, rows = health["pairs_stopped_by_rig"], health["row_misalignment_px"] or 0
    empty = max(figures["frames_without_depth"] - stopped, 0)
    offset = health.get("largest_stamp_offset_ms", 0)
    nearest = f"{number(scene['nearest_m'])} m" if scene["nearest_m"] else "a disparity of "
    nearest += "" if scene["nearest_m"] else f"{number(scene['nearest_px'])} px"
    found = {
        f"a fault of the rig stopped {stopped} of {frames} pairs (see the notes)": stopped,
        f"{empty} of {frames} pairs showed nothing that could be matched": empty,
        f"the rows of the two images are {number(rows)} px apart, so calibrate": rows >= _ROWS_PX,
        f"things came as near as {nearest}, which the search did not reach": scene["too_near"],
        f"frames are missing at {health['gaps']} of {frames - 1} steps": health["gaps"],
        f"{health['unpaired_images']} of the images had no partner": health["unpaired_images"],
        f"{health['bad_pairs']} of the pairs could not be read": health["bad_pairs"],
        f"left and right stamps differ by up to {number(offset)} ms": offset > _OFFSET_MS,
        "there is no calibration, so there are no metres": not scene["calibrated"],
    }
    if faults := [text for text, present in found.items() if present]:
        yield f"What is wrong with the recording: {'; '.join(faults)}."
    elif health["row_misalignment_px"] is None:
        yield "The images have too few features to check the rig by."
    elif result["notes"]:
        yield "The rig's rows line up. See the notes on the recording."
    else:
        yield "Nothing was found wrong with the recording or the rig."


def _launch(result: Mapping[str, Any]) -> Iterator[str]:
    if not (launch := result["launch"]):
        return
    method, rate, spent = launch["method"], launch["rate_hz"], launch["milliseconds"]
    first, nearest = result["ranking"]["order"][0], result["scene"]["nearest_m"]
    if not rate:
        yield f"params.yaml launches {method}. Give --camera-rate to fit it to a camera's rate."
    else:
        pace = f"{round(rate, 1) or rate:g} pairs a second"
        if not launch["holds_rate"]:
            yield f"Nothing that was tried holds {pace} on this machine."
        elif method != first and not first.startswith("/"):
            yield f"On this machine {first} is too slow for {pace}."
        holds = f", which holds {pace}" * launch["holds_rate"]
        yield f"params.yaml launches {method}{holds}: it takes {number(spent)} ms a pair."
        if launch["rate_assumed"]:
            yield "The pictures have no times, so that rate is a guess: give --camera-rate."
    if nearest and (depth := launch["parameters"].get("min_depth")):
        yield f"The launch sees nothing nearer than {depth:g} m; the nearest thing here was at"
        yield f"{number(nearest)} m."
    if method not in result["methods"]:
        yield f"{method} was not scored; add it with -m."


def _listed(items: list[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else items[0]
