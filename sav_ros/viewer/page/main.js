// Buttons and keys, and the start.

import { drawControls, drawList, drawViews } from "./drawing.js";
import { exportLengths, moveHandle, relabel, rematch, remove, select, undo } from "./editing.js";
import { goTo, measureWhenIdle, open } from "./frames.js";
import { listen } from "./pointer.js";
import { changed, complain, element, panels, segments, selectedRow, state, viewpoint } from "./state.js";

const LAYOUTS = ["all", "right", "depth", "left"];
const NUDGES = { w: [0, -1], a: [-1, 0], s: [0, 1], d: [1, 0] };

const step = (frames) => goTo(state.wanted + frames);

function nextLayout() {
  const { dataset } = document.querySelector("main");
  dataset.layout = LAYOUTS[(LAYOUTS.indexOf(dataset.layout) + 1) % LAYOUTS.length];
}

function nextMarkedFrame(direction) {
  const beyond = (row) => row.frame !== null && (row.frame - state.wanted) * direction > 0;
  const row = direction > 0 ? segments.sorted.find(beyond) : segments.sorted.findLast(beyond);
  if (row) goTo(row.frame);
}

function nextSegment(direction) {
  const all = segments.sorted;
  const from = (row) => row.frame !== null && (row.frame - state.frame) * direction >= 0;
  const nearest = direction > 0 ? all.find(from) : all.findLast(from);
  const row = selectedRow() ? all[all.indexOf(selectedRow()) + direction] : nearest;
  if (row) select(row);
}

function zoom(factor) {
  const { panel, pixel } = state.cursor ?? { panel: panels.left };
  panel.zoomBy(factor, pixel && panel.toScreen(pixel));
}

// The segment of a second click may still be on its way.
const onceSettled = (action) => segments.settled().then(() => setTimeout(action));

function editLabel() {
  if (!selectedRow()) return;
  drawControls();
  element("label").focus();
  element("label").select();
}

function actionOf({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const name = key.length === 1 ? key.toLowerCase() : key;
  if (ctrlKey || metaKey) {
    return { z: () => undo(shiftKey ? "redo" : "undo"), y: () => undo("redo") }[name];
  }
  if (altKey) return undefined;
  if (/^[1-4]$/.test(name)) return () => (state.handle = name - 1);
  if (name in NUDGES) {
    const nudged = (pixel) => pixel.map((v, axis) => v + NUDGES[name][axis] * (shiftKey ? 0.1 : 1));
    return () => selectedRow()?.frame === state.frame && moveHandle(nudged);
  }
  return {
    ArrowLeft: () => step(shiftKey ? -10 : -1),
    ArrowRight: () => step(shiftKey ? 10 : 1),
    PageUp: () => step(-100),
    PageDown: () => step(100),
    Home: () => step(-Infinity),
    End: () => step(Infinity),
    "[": () => nextMarkedFrame(-1),
    "]": () => nextMarkedFrame(1),
    ArrowUp: () => nextSegment(-1),
    ArrowDown: () => nextSegment(1),
    Enter: () => (segments.busy ? onceSettled(editLabel) : editLabel()),
    Delete: remove,
    Backspace: remove,
    Escape: () => (state.start ? (state.start = null) : select(null)),
    "+": () => zoom(1.5),
    "=": () => zoom(1.5),
    "-": () => zoom(1 / 1.5),
    0: () => viewpoint.fit(),
    m: rematch,
    v: nextLayout,
    e: exportLengths,
    "?": () => element("keys").showModal(),
  }[name];
}

function onKey(event) {
  const { target, key } = event;
  if (element("keys").open || (target.matches("button") && key === "Enter")) return;
  if (target.matches("input:not([type=range])")) {
    if (key === "Escape" && target.id === "label") target.value = selectedRow().label;
    if (key === "Escape" || (key === "Enter" && !event.isComposing)) target.blur();
    return;
  }
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
  changed();
}

function connect() {
  const buttons = {
    layout: nextLayout,
    fit: () => viewpoint.fit(),
    undo: () => undo("undo"),
    redo: () => undo("redo"),
    export: exportLengths,
    "show-keys": () => element("keys").showModal(),
    rematch,
    delete: remove,
    back: () => step(-1),
    forward: () => step(1),
  };
  for (const [id, action] of Object.entries(buttons)) {
    element(id).onclick = (event) => {
      if (event.detail) event.target.blur(); // after a mouse click, Enter is for the label again
      action();
      changed();
    };
  }
  element("slider").oninput = ({ target }) => goTo(target.valueAsNumber);
  element("frame").onchange = ({ target }) => target.value && goTo(target.valueAsNumber);
  element("label").onfocus = ({ target }) => (target.dataset.key = state.selected);
  element("label").onchange = ({ target }) => relabel(target.value, Number(target.dataset.key));
  element("rows").onclick = ({ target }) => select(segments.get(+target.closest("tr").dataset.key));
  element("error").onclick = () => complain({ message: "" });
  addEventListener("keydown", onKey);
  for (const panel of Object.values(panels)) {
    listen(panel);
    new ResizeObserver(() => changed()).observe(panel.canvas);
  }
}

// However many changes come, the page is drawn once for each refresh of the screen.
const due = new Set();
addEventListener("changed", ({ detail }) => {
  if (!due.size) requestAnimationFrame(draw);
  due.add(detail);
});

function draw() {
  const [all, lengths] = [due.has("all"), due.has("lengths")];
  due.clear();
  drawViews();
  if (!all && !lengths) return;
  drawControls();
  measureWhenIdle(drawList(all), !all);
}

open().then(connect, complain);
