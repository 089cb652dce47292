// Selecting segments and changing them.

import { goTo } from "./frames.js";
import { nearestOn } from "./panel.js";
import { ask } from "./server.js";
import { changed, complain, handlesOf, panels, segments, state, viewpoint } from "./state.js";

export async function select(row) {
  if (row && row.frame !== null && row.frame !== state.frame) await goTo(row.frame);
  if (row?.key !== state.selected) state.handle = 0;
  state.selected = row?.key ?? null;
  if (row && row.frame === state.frame) {
    if (!row.pixels.some((pixel) => panels.left.shows(pixel))) viewpoint.centre = row.pixels[0];
    lineUp(segments.get(row.key) ?? row);
  }
  changed();
}

// Shift the right view by the segment's disparity, so that its matches stay in sight when zoomed.
function lineUp(row) {
  const handles = handlesOf(row);
  const good = [0, 1].filter((end) => handles[end + 2] && !row.result?.endReasons[end]);
  const end = good.find((each) => panels.left.shows(handles[each])) ?? good[0];
  if (end !== undefined) panels.right.offset = handles[end + 2].map((v, axis) => v - handles[end][axis]);
}

// Returns the answer, or nothing if the change failed.
async function change(request) {
  try {
    const answer = await segments.change(request);
    complain({ message: "" });
    return answer;
  } catch (error) {
    complain({ message: `Nothing was changed: ${error.message}` });
  } finally {
    state.dragged = null;
    changed();
  }
}

// `fields` gives what to change, from the row as it is when the request's turn comes.
function edit(fields, key = state.selected) {
  if (!segments.get(key)) return;
  return change(() => [`segments/${key}`, "PATCH", fields(segments.get(key))]);
}

export async function add(pixels) {
  const { frame } = state;
  const answer = await change(() => ["segments", "POST", { frame, pixels, label: segments.nextLabel() }]);
  if (answer && frame === state.frame) select(answer.row);
}

export const relabel = (label, key) => edit(() => ({ label }), key);

export const rematch = () => edit(() => ({ placed: [null, null] }));

export async function remove() {
  const key = state.selected;
  state.selected = null;
  if (segments.get(key)) await change(() => [`segments/${key}`, "DELETE"]);
}

// `to` gives the handle's new pixel from its old one. A match stays on its line unless `free`.
export function moveHandle(to, free = false) {
  const { handle } = state;
  return edit((row) => {
    const [end, old] = [handle % 2, [...row.pixels, ...row.result.matches][handle]];
    const pixel = viewpoint.clamped(to(old ?? row.curves?.[end][0] ?? row.pixels[end]));
    const replaced = (pixels, value) => pixels.map((each, index) => (index === end ? value : each));
    if (handle < 2) return { pixels: replaced(row.pixels, pixel) };
    return { placed: replaced(row.placed, free ? pixel : nearestOn(row.curves?.[end] ?? [], pixel)) };
  });
}

export async function undo(verb) {
  const answer = await change(() => [verb, "POST"]);
  if (answer) await select(answer.row);
}

export async function exportLengths() {
  try {
    await segments.settled();
    document.body.style.cursor = "progress";
    const href = URL.createObjectURL(await (await ask("lengths.csv")).blob());
    const stem = state.recording.table.split("/").pop().replace(/(\.segments)?\.csv$/i, "");
    Object.assign(document.createElement("a"), { href, download: `${stem}.lengths.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    complain(error);
  } finally {
    document.body.style.cursor = "";
  }
}
