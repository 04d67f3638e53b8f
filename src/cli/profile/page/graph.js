// Draws the boxes, from the top down, and takes the mouse and the keys. A stack may be thousands of rows deep, so only
// the rows that are scrolled into sight have elements.
"use strict";

const ROW_HEIGHT = 22, SPARE_ROWS = 8, LEAST_WIDTH = 3, LEAST_NAMED_WIDTH = 26;
// Toward callers, each row costs as much as there are calls, so a deep recursion is shown a part at a time.
const MOST_CALLER_ROWS = 100;

// A row is a list of cells, each with a `box`, an `x` and a `width`. A cell that has `hidden` stands for those children
// of its box, for which there is no room. `matches` has a flag for each function, or is null without a search.
const graph = {threadChoice: null, boxes: null, zoomed: null, chosen: null, matches: null, rows: [], width: 0,
               cells: new WeakMap()};

function layOutChildren({box, x}, leastWidth, row) {
  const children = graph.boxes.childrenOf(box), scale = graph.width / graph.zoomed.time;
  let shown = 0;
  for (; shown < children.length && children[shown].time * scale >= leastWidth; shown++) {
    row.push({box: children[shown], x, width: children[shown].time * scale});
    x += children[shown].time * scale;
  }
  if (shown === children.length) return;
  const hidden = children.slice(shown), width = hidden.reduce((sum, child) => sum + child.time, 0) * scale;
  if (width >= LEAST_WIDTH) row.push({box, hidden, x, width});
}

function layOut() {
  graph.width = byId("rows").clientWidth;
  graph.rows = [];
  for (let row = graph.zoomed.time ? [{box: graph.zoomed, x: 0, width: graph.width}] : []; row.length;) {
    graph.rows.push(row);
    const next = [], isLast = graph.boxes.isTowardCallers && graph.rows.length >= MOST_CALLER_ROWS;
    for (const cell of row) if (!cell.hidden) layOutChildren(cell, isLast ? Infinity : LEAST_WIDTH, next);
    row = next;
  }
  byId("rows").style.height = graph.rows.length * ROW_HEIGHT + "px";
  if (!cellOf(graph.chosen)) graph.chosen = graph.zoomed;
}

const rowOf = box => graph.rows[box.depth - graph.zoomed.depth] ?? [];
const cellOf = box => box && rowOf(box).find(cell => cell.box === box);
const shareOf = time => percent(time, graph.boxes.times.total[0]);

function describeCell({box, hidden}) {
  if (hidden) return `${count(hidden.length)} more, with no room here. Zoom in, or look in the table below.`;
  return `${shareOf(box.time)}, ${duration(box.time)} · ${nameOf(box)}` +
    (box.function === NO_FUNCTION || !fileOf(box.function) ? "" : ` · ${fileOf(box.function)}`);
}

function drawCell(parent, cell, row) {
  const {box, hidden, x, width} = cell, name = nameOf(box);
  const kind = hidden ? "rest" : box.function === NO_FUNCTION ? "whole" : graph.boxes.kindsOf(box)[0][0];
  const element = add(parent, "div", hidden || width < LEAST_NAMED_WIDTH ? "" : labelOf(box), `box ${kind}`);
  element.style.cssText = `left: ${x}px; top: ${row * ROW_HEIGHT}px; width: ${width}px; --shade: ${hashOf(name) % 5 / 2 - 1}`;
  if (graph.matches && (hidden ?? [box]).some(each => graph.matches[each.function])) element.classList.add("match");
  if (box === graph.chosen && !hidden) {
    element.classList.add("chosen");
    Object.assign(element, {id: `box-${box.sources[0]}-${row}`, role: "treeitem", ariaLevel: row + 1,
                            ariaLabel: describeCell(cell)});
    byId("graph").setAttribute("aria-activedescendant", element.id);
  }
  graph.cells.set(element, cell);
}

function drawRows() {
  const {scrollTop, clientHeight} = byId("graph"), drawn = document.createDocumentFragment();
  const end = Math.min(graph.rows.length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
  for (let row = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS); row < end; row++)
    for (const cell of graph.rows[row]) drawCell(drawn, cell, row);
  byId("rows").replaceChildren(drawn);
  byId("rows").className = graph.matches ? "searching" : "";
}

function point(cell) {
  setText(byId("pointed"), cell ? describeCell(cell) : "");
}

function choose(box) {
  if (!cellOf(box)) return;
  graph.chosen = box;
  const top = (box.depth - graph.zoomed.depth) * ROW_HEIGHT, scroller = byId("graph");
  scroller.scrollTop = Math.max(Math.min(scroller.scrollTop, top), top + ROW_HEIGHT - scroller.clientHeight);
  drawRows();
  point(cellOf(box));
}

// After a zoom out, the box that was chosen still is.
function showGraph(boxes, zoomed) {
  Object.assign(graph, {boxes, zoomed});
  layOut();
  byId("graph").scrollTop = 0;
  drawRows();
  point(null);
}

function neighbour(box, step) {
  const row = rowOf(box).filter(cell => !cell.hidden);
  return row[row.findIndex(cell => cell.box === box) + step]?.box;
}

const GRAPH_KEYS = {
  ArrowLeft: box => choose(neighbour(box, -1)),
  ArrowRight: box => choose(neighbour(box, 1)),
  ArrowUp: box => choose(box.parent),
  ArrowDown: box => choose(graph.boxes.childrenOf(box)[0]),
  Home: () => choose(graph.zoomed),
  End: () => choose(graph.rows.flatMap(row => row.find(cell => !cell.hidden) ?? []).at(-1)?.box),
  Enter: box => zoomTo(box),
  " ": box => zoomTo(box),
  Escape: () => zoomOut(),
  c: box => showFunction(box.function, true),
  C: box => showFunction(box.function, true),
};

byId("graph").onkeydown = event => {
  if (!GRAPH_KEYS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  GRAPH_KEYS[event.key](graph.chosen);
};
byId("graph").onclick = event => {
  const cell = graph.cells.get(event.target);
  if (cell) zoomTo(cell.box);
};
byId("graph").onmouseover = event => point(graph.cells.get(event.target));
byId("graph").onmouseleave = () => point(null);
byId("graph").onscroll = drawRows;
new ResizeObserver(() => {
  if (!graph.zoomed || byId("rows").clientWidth === graph.width) return;
  requestAnimationFrame(() => {
    layOut();
    drawRows();
  });
}).observe(byId("rows"));
