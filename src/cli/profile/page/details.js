// The way to the box that the graph is zoomed to, and the panel that describes that box.
"use strict";

const MOST_TRAIL_STEPS = 4, MOST_LINES = 8;

function addLink(parent, text, action) {
  add(parent, "button", text, "link").onclick = action;
}

function showTrail() {
  const {boxes, zoomed} = graph, trail = byId("trail"), steps = [];
  for (let box = zoomed; box.parent && steps.length < MOST_TRAIL_STEPS; box = box.parent) steps.unshift(box);
  trail.replaceChildren();
  addLink(trail, "All", () => showFunction(NO_FUNCTION));
  if (boxes.top.function !== NO_FUNCTION)
    addLink(trail, `${boxes.isTowardCallers ? "Callers" : "Callees"} of ${labelOf(boxes.top)}`, () => zoomTo(boxes.top));
  if (zoomed.depth > steps.length)
    addLink(trail, `${count(zoomed.depth - steps.length)} more`, () => zoomTo(steps[0].parent));
  for (const box of steps) addLink(trail, labelOf(box), () => zoomTo(box));
}

function describeTime(box) {
  const {boxes} = graph, time = `${duration(box.time)}, ${shareOf(box.time)} of the time`;
  if (boxes.isTowardCallers && box.parent) return `${nameOf(boxes.top)} takes ${time}, when it is called by this way.`;
  const own = box.parent ? box.nodes.reduce((sum, node) => sum + boxes.times.own[node], 0)
                         : boxes.times.byFunction[box.function].own;
  return `${time}. Its own time is ${duration(own)}, ${shareOf(own)}.`;
}

function addLines(panel, box) {
  const lines = graph.boxes.split(box, frame => frameLine[frame]).filter(([line]) => line);
  if (!lines.length) return;
  const list = add(panel, "dl"), file = baseNameOf(box.function);
  for (const [line, time] of lines.slice(0, MOST_LINES)) {
    add(list, "dt", shareOf(time));
    add(list, "dd", `${file}:${line}`);
  }
}

function showDetails() {
  const {boxes, zoomed: box} = graph, panel = byId("details");
  panel.replaceChildren();
  if (box.function === NO_FUNCTION) return;
  add(panel, "p", nameOf(box));
  const {file, module, language} = functions[box.function];
  const kinds = boxes.kindsOf(box).map(([kind, time], _, all) => all.length > 1 ? `${percent(time, box.time)} ${kind}` : kind);
  add(panel, "p", [file, module, language !== "native" && language, kinds.join(", ")].filter(Boolean).join(" · "), "note");
  add(panel, "p", describeTime(box));
  addLines(panel, box);
  const links = add(panel, "p");
  addLink(links, "All its callers", () => showFunction(box.function, true));
  addLink(links, "All its callees", () => showFunction(box.function, false));
}
