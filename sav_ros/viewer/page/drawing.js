// From the state to the screen. Users' text only ever goes through `textContent` or a canvas.

import { depthAt } from "./depth.js";
import { lengthText } from "./segments.js";
import { element, handlesOf, panels, segments, selectedRow, state, viewpoint } from "./state.js";

const style = getComputedStyle(document.documentElement);
const [GOOD, BAD, PICKED] = ["good", "bad", "picked"].map((name) => style.getPropertyValue(`--${name}`));
const LISTED = 200; // rows in the list, around the frame

export function drawViews() {
  const rows = segments.on(state.frame);
  const { cursor, start, depth } = state;
  const inside = cursor && viewpoint.contains(cursor.pixel);
  const onLeft = inside && cursor.panel !== panels.right;
  for (const panel of Object.values(panels).filter((each) => each.visible)) {
    panel.begin();
    for (const row of rows) drawSegment(panel, row);
    if (panel === panels.right) continue;
    if (start) panel.handle(start, PICKED);
    if (start && onLeft) panel.line([start, cursor.pixel], PICKED, [4, 4]);
    if (onLeft && cursor.panel !== panel) panel.handle(cursor.pixel, "#fff", { radius: 3 });
  }
  const parts = inside ? [cursor.pixel.map((value) => value.toFixed(1)).join(", ")] : [];
  if (onLeft && depth) {
    const z = depthAt(depth, viewpoint.size, cursor.pixel);
    parts.push(z > 0 ? `depth ${z.toFixed(z < 10 ? 3 : 1)} m` : "no depth");
  }
  element("readout").textContent = parts.join("    ");
}

function drawSegment(panel, row) {
  const [selected, isRight] = [row.key === state.selected, panel === panels.right];
  const colour = selected ? PICKED : row.result?.reason ? BAD : GOOD;
  const ends = handlesOf(row).slice(isRight ? 2 : 0, isRight ? 4 : 2);
  if (ends.every(Boolean) && !(isRight && row.result?.reason)) panel.line(ends, colour);
  ends.forEach((pixel, end) => {
    const refused = Boolean(row.result?.endReasons[end]);
    const picked = selected && state.handle === end + 2 * isRight;
    if (isRight && selected && row.curves && (refused || picked)) {
      panel.line(row.curves[end], PICKED, [8, 5]);
    }
    const shape = { square: isRight && Boolean(row.placed[end]), radius: picked ? 8 : 6 };
    if (isRight && refused) shape.dashes = [2, 3];
    if (pixel) panel.handle(pixel, refused ? BAD : colour, shape);
  });
  if (panel === panels.left && row.result) {
    // Above both ends, so that it hides neither.
    const above = [(ends[0][0] + ends[1][0]) / 2, Math.min(ends[0][1], ends[1][1])];
    const label = row.label.length > 30 ? `${row.label.slice(0, 29)}…` : row.label;
    panel.caption(above, [label, lengthText(row.result, false)].filter(Boolean).join(": "), colour);
  }
}

export function drawControls() {
  const { recording, wanted, frame, name, depth } = state;
  for (const input of [element("slider"), element("frame")]) {
    Object.assign(input, { min: recording.first, max: recording.last });
    if (input !== document.activeElement || input.type === "range") input.value = wanted;
  }
  document.title = `${recording.name} - sav view`;
  element("name").textContent = recording.name;
  const count = frame !== null && recording.last > recording.first && `${frame} of ${recording.last}`;
  element("position").textContent = [count, name].filter(Boolean).join(": ");
  element("warning").textContent = depth?.warning ?? "";
  element("warning").hidden = !depth?.warning;
  const saved = segments.sorted.length;
  const file = recording.table.split("/").pop();
  element("saved").textContent = `${saved} segment${saved === 1 ? "" : "s"} saved in ${file}`;
  element("saved").title = recording.table;
  drawCard();
  drawTimeline();
}

function drawCard() {
  const row = state.start ? null : selectedRow();
  const result = row?.result;
  element("length").textContent = result ? lengthText(result) : "";
  element("length").className = result?.reason ? "refused" : "";
  element("detail").textContent = detailOf(row);
  element("tools").hidden = !row;
  element("rematch").hidden = !row?.placed.some(Boolean);
  if (row && document.activeElement !== element("label")) element("label").value = row.label;
}

function detailOf(row) {
  if (state.start) return "Click the other end. Esc drops this one.";
  if (!row?.result) return "Click two points in the left view to measure between them.";
  const { reason, range, endReasons } = row.result;
  const advice = "\nClick the match on the dashed line in the right view, or move the end.";
  if (reason) return reason + (endReasons.some(Boolean) ? advice : "");
  return `${range.toFixed(2)} m away${row.placed.some(Boolean) ? ", matched by hand" : ""}`;
}

function drawTimeline() {
  const { first, last } = state.recording;
  const canvas = element("marked");
  canvas.width = canvas.clientWidth;
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: GOOD });
  for (const { frame } of segments.sorted.filter((row) => row.frame !== null)) {
    pen.fillRect(((frame - first) / (last - first || 1)) * (canvas.width - 2), 0, 2, 1);
  }
}

// Returns the rows that it lists. A line is kept while it lasts, so that a click on it holds.
export function drawList(scroll) {
  const all = segments.sorted;
  const selected = all.findIndex((row) => row.key === state.selected);
  const before = all.filter((row) => row.frame !== null && row.frame < state.frame).length;
  const middle = selected < 0 ? before : selected;
  const from = Math.max(Math.min(middle - LISTED / 2, all.length - LISTED), 0);
  const [rows, body] = [all.slice(from, from + LISTED), element("rows")];
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach((row, index) => {
    const line = body.rows[index] ?? body.insertRow();
    const texts = [row.frame ?? "", row.label, row.result ? lengthText(row.result) : "…"];
    texts.forEach((text, column) => {
      const cell = line.cells[column] ?? line.insertCell();
      if (cell.textContent !== String(text)) cell.textContent = text;
    });
    line.dataset.key = row.key;
    line.classList.toggle("here", row.frame === state.frame);
    line.classList.toggle("selected", row.key === state.selected);
    line.cells[2].className = row.result?.reason ? "refused" : "";
  });
  if (scroll) body.rows[middle - from]?.scrollIntoView({ block: "nearest" });
  return rows;
}
