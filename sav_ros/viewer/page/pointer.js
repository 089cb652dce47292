// The mouse on a view: a click marks a point, and a drag moves a handle or pans.

import { add, moveHandle } from "./editing.js";
import { distance, nearestOn } from "./panel.js";
import { changed, handlesOf, panels, segments, selectedRow, state, viewpoint } from "./state.js";

const REACH = 9; // screen pixels within which a handle is taken
const SLOP = 4; // and that a click may move

export function listen(panel) {
  const { canvas } = panel;
  let press = null;

  canvas.onpointerdown = (event) => {
    document.activeElement.blur();
    if (event.button > 1 || !panels.left.picture) return;
    const place = panel.placeOf(event);
    const marking = event.button || state.start || (event.shiftKey && panel !== panels.right);
    const taken = marking ? null : handleNear(panel, place);
    press = { place, pixel: panel.toPixel(place), taken, moved: false };
    if (taken) [state.selected, state.handle] = [taken.row.key, taken.handle];
    canvas.setPointerCapture(event.pointerId);
    changed();
  };

  canvas.onpointermove = (event) => {
    const place = panel.placeOf(event);
    if (press) press.moved ||= distance(place, press.place) > (press.taken ? 1 : SLOP);
    if (press?.moved && press.taken) {
      const { row, handle, pixel } = press.taken;
      const moved = panel.toPixel(place).map((value, axis) => value + pixel[axis] - press.pixel[axis]);
      const curve = handle < 2 || event.shiftKey ? [] : row.curves?.[handle % 2] ?? [];
      state.dragged = viewpoint.clamped(nearestOn(curve, moved));
    } else if (press?.moved) {
      panel.hold(press.pixel, place);
    }
    state.cursor = { panel, pixel: panel.toPixel(place) };
    changed("views");
  };

  canvas.onpointerup = (event) => {
    const [was, { dragged }] = [press, state];
    press = null;
    if (was?.taken && dragged) moveHandle(() => dragged, true);
    else if (was && !was.taken && !was.moved && !event.button) click(panel, was.pixel, event.shiftKey);
  };

  canvas.onpointercancel = () => (press = state.dragged = null);

  canvas.onpointerleave = () => {
    state.cursor = null;
    changed("views");
  };

  canvas.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    panel.zoomBy(2 ** (-pixels / 300), panel.placeOf(event));
    changed("views");
  };
}

// The selected segment's handles come first, since they are drawn on top.
function handleNear(panel, place) {
  const found = segments.on(state.frame).flatMap((row) =>
    handlesOf(row).flatMap((pixel, handle) => {
      const shown = pixel && handle >= 2 === (panel === panels.right);
      const gap = shown ? distance(panel.toScreen(pixel), place) : Infinity;
      const rank = gap + (row.key === state.selected ? 0 : REACH);
      return gap <= REACH ? [{ row, handle, pixel, rank }] : [];
    }));
  return found.sort((a, b) => a.rank - b.rank)[0];
}

function click(panel, pixel, free) {
  if (!viewpoint.contains(pixel)) return;
  if (panel === panels.right) return placeMatch(pixel, free);
  if (!state.start) {
    state.start = pixel;
  } else if (distance(panel.toScreen(state.start), panel.toScreen(pixel)) > SLOP) {
    add([state.start, pixel]);
    state.start = null;
  }
  changed();
}

// A click in the right view places a refused end's match: that of the nearer line, or the first.
function placeMatch(pixel, free) {
  const row = selectedRow();
  const refused = [0, 1].filter((end) => row?.curves && row.result.endReasons[end]);
  if (!refused.length || row.frame !== state.frame) return;
  const gaps = refused.map((end) => distance(nearestOn(row.curves[end], pixel), pixel));
  state.handle = 2 + refused[gaps[1] < gaps[0] - SLOP / panels.right.scale ? 1 : 0];
  moveHandle(() => pixel, free);
}
