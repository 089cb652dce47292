// Moving through the recording. One frame loads at a time, and those passed meanwhile never do.

import { DepthColours } from "./depth.js";
import { askDepth, askJson, askPicture } from "./server.js";
import { changed, complain, panels, segments, state, viewpoint } from "./state.js";

const DEPTH_DELAY = 120; // milliseconds on a frame before its depth is worked out
const IDLE_DELAY = 700;

let colours, depthTimer, idleTimer;
let loading = null;
let depthLoading = false;

export async function open() {
  [state.recording] = await Promise.all([askJson("recording"), segments.load()]);
  colours = new DepthColours(state.recording.ramp, paintDepth);
  await goTo(Number(location.hash.slice(1)) || 0);
}

// Resolves once the frame, or a later choice, is on the screen.
export function goTo(frame) {
  const { first, last } = state.recording;
  state.wanted = Math.min(Math.max(Math.round(frame), first), last);
  changed();
  if (state.wanted !== state.frame) loading ??= follow().finally(() => (loading = null));
  return loading;
}

async function follow() {
  while (state.wanted !== state.frame) await show(state.wanted);
  clearTimeout(depthTimer);
  depthTimer = setTimeout(() => {
    history.replaceState(null, "", `#${state.frame}`);
    loadDepth();
  }, DEPTH_DELAY);
}

async function show(frame) {
  let [left, right, about] = [null, null, { name: "" }];
  try {
    [left, right, about] = await Promise.all(
      [askPicture(frame, "left"), askPicture(frame, "right"), askJson(`frames/${frame}`)]);
    await segments.take(about);
    viewpoint.resize([left.width, left.height]);
    complain({ message: "" });
  } catch (error) {
    complain(error);
  }
  for (const side of [panels.left, panels.right]) side.picture?.close();
  [panels.left.picture, panels.right.picture, panels.depth.picture] = [left, right, null];
  Object.assign(state, { frame, name: about.name, depth: null, start: null, dragged: null });
  if (segments.get(state.selected)?.frame !== frame) state.selected = null;
  changed();
}

async function loadDepth() {
  if (depthLoading || loading || state.depth || !panels.left.picture) return;
  const { frame } = state;
  depthLoading = true;
  const depth = await askDepth(frame).catch(complain);
  depthLoading = false;
  if (frame !== state.frame) return loadDepth();
  state.depth = depth;
  paintDepth();
}

function paintDepth() {
  panels.depth.picture = state.depth && colours.paint(state.depth);
  changed();
}

// While the user does nothing, measure the listed rows that came from the file, this frame's first.
export function measureWhenIdle(rows, alreadyIdle) {
  clearTimeout(idleTimer);
  const here = rows.find((row) => row.frame === state.frame && !row.curves && panels.left.picture);
  const waiting = here ?? rows.find((row) => !row.result);
  if (!waiting) return;
  idleTimer = setTimeout(async () => {
    try {
      await segments.take(await askJson(`frames/${waiting.frame}${here ? "" : "/lengths"}`));
      changed("lengths");
    } catch (error) {
      complain(error);
    }
  }, here || alreadyIdle ? 0 : IDLE_DELAY);
}
