"""Finding one pixel in the other image, and deciding whether to believe the result."""

import math
from dataclasses import dataclass, replace

from sav_ros.matching.point_settings import PointSettings
from sav_ros.matching.points.bars import misfits
from sav_ros.matching.points.search import Winner, match_template, refine, search
from sav_ros.matching.points.strips import Grid, Level, is_inside, moved, pixel_at
from sav_ros.matching.points.subpixel import Plane

OUTSIDE = "outside the image"
OUT_OF_VIEW = "out of the other camera's view"
OUT_OF_RANGE = "outside the search range"
FLAT = "too little texture"
AMBIGUOUS = "ambiguous: another place matches as well"
OCCLUDED = "occluded: the reverse match disagrees"
UNCONFIRMED = "the dense map around it disagrees"
BARS = "on bars or slats, which fit at a nearer depth too"
WEAK = "weak match"

CONTEXT_LEVELS = 2
WINDOW = 8  # The radius of the sub-pixel fit.
_MIN_MARGIN = 0.05
_MIN_SCORE = 0.3
_CLEAR_MARGIN = 0.4
_MAX_SIGMA = 1.0
_DOUBT_SIGMA, _BEND_SIGMA, _MAX_MODEL_SIGMA = 15.0, 4.0, 3.0
_SLANTED = 0.08
_LIFT_SLACK = 0.2
_NO_PLANE = Plane(math.nan, 0.0, 0.0, 0.0, -1.0, math.nan)


@dataclass(frozen=True)
class Match:
    """One point's match: a plane in its grid's steps, and why it was refused ("" if it was not)."""

    plane: Plane = _NO_PLANE
    second_score: float = -1.0
    reason: str = OUTSIDE
    beside_nearer: bool = False
    model_sigma: float = 0.0
    """Pixels: the standard error that the plane's own residuals do not show."""


@dataclass(frozen=True)
class Curves:
    """The epipolar curves from one image into the other.

    `source` and `target` are pyramids, which end `CONTEXT_LEVELS` above the level searched.
    `parallax` is the (far, near) range of baseline / Z, negative when the target is on the right.
    """

    source: list[Level]
    target: list[Level]
    parallax: tuple[float, float]
    settings: PointSettings

    @property
    def level(self) -> int:
        """The pyramid level that is searched."""
        return len(self.source) - 1 - CONTEXT_LEVELS

    @property
    def scale(self) -> float:
        """The size of that level's pixels."""
        return self.source[self.level].scale

    def match(self, grid: Grid) -> Match:
        """The match of a grid's centre."""
        if self.settings.rule != "checked":
            return self._by_template(grid)
        match, doubt = self._checked(grid, 0.0, 0.0, self.settings.max_doubt)
        stretch, shear = match.plane.stretch, match.plane.shear
        if match.reason and max(abs(stretch), abs(shear)) > _SLANTED:
            # The two cameras see a slanted surface differently, so look again as the other does.
            # A step in depth can pass for a slant, so the second look must be more convincing.
            again = self._checked(grid, stretch, shear, self.settings.max_doubt / 2)
            match, doubt = (match, doubt) if again[0].reason else again
        return match if match.reason else self._sharpened(grid, match, doubt)

    def fitted(self, grid: Grid, start: Plane, radius: int, level: int) -> Plane:
        """The plane that best explains a window of one pyramid level."""
        slack = _LIFT_SLACK * self.scale
        return refine(self.source[level], self.target[level], grid, start, radius, slack)

    def _sharpened(self, grid: Grid, match: Match, doubt: float) -> Match:
        """Refit at each finer level, for as long as that holds more detail than noise."""
        plane, level = match.plane, self.level
        while level:
            finer = self.fitted(grid, plane, WINDOW + 4, level - 1)
            if not (finer.sigma < plane.sigma and abs(finer.shift - plane.shift) < 2**level):
                break
            plane, level = finer._replace(score=plane.score), level - 1
        # Most windows are flat. One that spans a bend or a step errs far more, and shows it three
        # ways: by its doubt, by a steep slant, and by a smaller window that fits another shift.
        apart = (self.fitted(grid, plane, WINDOW // 2, level).shift - plane.shift) / 2**level
        slant = math.hypot(plane.stretch, plane.shear)
        bent = math.hypot(_DOUBT_SIGMA * doubt**3, _BEND_SIGMA * math.hypot(slant**2, apart**2))
        return replace(match, plane=plane, model_sigma=min(_MAX_MODEL_SIGMA, bent) * 2**level)

    def shifts(self, grid: Grid) -> tuple[float, float]:
        """The far and near ends of a grid's curve, in its steps."""
        x, y, z = self.source[0].rotation[2].tolist()
        steps = (x * grid.u + y * grid.v + z) / grid.du
        return self.parallax[0] * steps, self.parallax[1] * steps

    def placed(self, grid: Grid, match: Match) -> Match:
        """Refuse a match that has ended up beyond the range or the other image."""
        if match.reason:
            return match
        low, high = sorted(self.shifts(grid))
        shift, target = match.plane.shift, self.target[0]
        if not low - 0.5 <= shift <= high + 0.5:
            return replace(match, reason=OUT_OF_RANGE)
        if not is_inside(target, *pixel_at(target, grid.u + shift * grid.du, grid.v), 1.0):
            return replace(match, reason=OUT_OF_VIEW)
        return match

    def _checked(
        self, grid: Grid, stretch: float, shear: float, max_doubt: float
    ) -> tuple[Match, float]:
        """The match on the level that is searched, and the doubt in it."""
        source, target = self.source[self.level], self.target[self.level]
        far, near = self.shifts(grid)
        # A little more is searched, so that a surface just past an end does not match at the end.
        extra = math.copysign(2 * self.scale, near)
        far, near = far - extra, near + extra
        step = grid.du / (1 + stretch)
        own = grid._replace(du=step, lean=-shear * step)
        ahead = search(
            (source, target, self.source[-1], self.target[-1]), own, grid, far, near, True
        )
        if math.isnan(ahead.shift):
            return Match(reason=OUT_OF_VIEW), math.inf
        back = search(
            (target, source, self.target[-1], self.source[-1]),
            moved(grid, ahead.shift, 0.0),
            own,
            (ahead.shift - far) * (1 + stretch),
            (ahead.shift - near) * (1 + stretch),
            False,
        )
        start = Plane(ahead.shift, stretch, shear, 0.0, 0.0, 0.0)
        plane = self.fitted(grid, start, WINDOW, self.level)
        # Windows lend a near surface's depth to the background beside it, hence the ring's gain.
        doubt = ahead.cost + back.cost + ahead.ring_cost + 0.5 * max(ahead.ring_gain + 0.1, 0)
        doubt += 0.3 * (plane.sigma / self.scale + ahead.local_loss)
        reason = self._objection(ahead, back, plane) or (UNCONFIRMED if doubt > max_doubt else "")
        rivals = ahead.rivals.tolist() if ahead.margin < _CLEAR_MARGIN else []
        if not reason and any(self._is_repeat(grid, plane, shift) for shift in rivals):
            reason = AMBIGUOUS
        found = moved(grid, plane.shift, 0.0)
        if not reason and misfits(source, target, grid, found, near - plane.shift).fits_nearer():
            reason = BARS
        return Match(plane, ahead.second_score, reason, ahead.ring_nearer), doubt

    def _is_repeat(self, grid: Grid, plane: Plane, shift: float) -> bool:
        """Whether another shift fits as well at every scale, as on tiles or a fence.

        The search cannot tell: it favours whichever repeat happens to fall on a whole pixel.
        """
        period = abs(shift - plane.shift)
        for level in range(self.level, len(self.source)):
            if level > self.level and period < 4 * 2**level:
                break  # The repeats have blurred into one another.
            radius = WINDOW if level == self.level else 2 * WINDOW
            own = plane if level == self.level else self.fitted(grid, plane, radius, level)
            rival = self.fitted(grid, plane._replace(shift=shift), radius, level)
            slid = abs(rival.shift - shift) > 1.5 * 2**level
            if slid or 1 - rival.score > 1.5 * (1 - own.score) + 0.03:
                return False
        return True

    def _objection(self, ahead: Winner, back: Winner, plane: Plane) -> str:
        if not plane.sigma < _MAX_SIGMA * self.scale:
            return FLAT
        if min(ahead.margin, back.margin) < _MIN_MARGIN:
            return AMBIGUOUS
        if not abs(back.shift) <= self.scale:
            return OCCLUDED
        if plane.score < _MIN_SCORE or abs(plane.shift - ahead.shift) > 2 * self.scale:
            return WEAK
        return ""

    def _by_template(self, grid: Grid) -> Match:
        shift, best, second = match_template(
            self.source[0], self.target[0], grid, *self.shifts(grid)
        )
        viame = self.settings.rule == "viame"
        if math.isnan(shift):
            reason = OUT_OF_VIEW
        elif best < (0.2 if viame else 0.5):
            reason = WEAK
        else:
            reason = AMBIGUOUS if viame and second > 0.85 * best else ""
        return Match(Plane(shift, 0.0, 0.0, 0.0, best, 0.5), second, reason)
