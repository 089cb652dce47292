// All that the page shows. The other modules change it, and then call `changed`.

import { Panel, Viewpoint } from "./panel.js";
import { Segments } from "./segments.js";

export const element = (id) => document.getElementById(id);

export const viewpoint = new Viewpoint();
export const segments = new Segments();
export const panels = Object.fromEntries(
  ["left", "right", "depth"].map((name) => [name, new Panel(name, viewpoint)]));

export const state = {
  recording: null,
  wanted: null, // the frame that was asked for
  frame: null, // the frame on the screen, which is the one that clicks belong to
  name: "",
  depth: null,
  selected: null, // a segment's key
  handle: 0, // of that segment: 0 and 1 are its ends, 2 and 3 their matches
  start: null, // the first click of a new segment
  dragged: null, // where the handle is, until its change is answered
  cursor: null, // {panel, pixel}
};

export const selectedRow = () => segments.get(state.selected);

// A row's handles in the order of `state.handle`. A match may be null.
export function handlesOf(row) {
  const handles = [...row.pixels, ...(row.result?.matches ?? row.placed)];
  if (state.dragged && row.key === state.selected) handles[state.handle] = state.dragged;
  return handles;
}

// "views" redraws the canvases alone, which is all that a moving cursor needs.
export const changed = (what = "all") => dispatchEvent(new CustomEvent("changed", { detail: what }));

export function complain(error) {
  const { message } = error;
  element("error").textContent = message && message[0].toUpperCase() + message.slice(1);
  element("error").hidden = !message;
}
