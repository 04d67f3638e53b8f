// The treemap of the dominators, and the details of the box that it is zoomed to.
"use strict";

const LABEL_HEIGHT = 19, INSET = 3, LEAST_SIDE = 4, LEAST_NAMED_WIDTH = 36, LEAST_SIZED_WIDTH = 170;

const cells = findings.cells.map((cell, number) => ({...cell, number, children: []}));
cells.slice(1).forEach(cell => cells[cell.parent].children.push(cell));
cells.forEach(cell => cell.children.sort((one, other) => other.size - one.size));

const zoomedCell = () => cells[zoomedNumber()] ?? cells[0];
const cellOfBox = box => cells[box.dataset.cell];

function labelOf(cell) {
  const members = cell.count > 1 ? `${count(cell.count)} × ${cell.name}` : cell.name;
  return members + (cell.nested ? ` + ${count(cell.nested)} nested` : "") + (cell.is_cut ? " (the map stops here)" : "");
}

function drawCell(cell, {x, y, width, height}) {
  if (width < LEAST_SIDE || height < LEAST_SIDE) return;
  const box = add(byId("treemap"), "div", "", "box");
  Object.assign(box, {tabIndex: -1, role: "button",
                      title: `${spellControls(labelOf(cell))}\nretains ${size(cell.size)}, ${share(cell.size)} of the heap`});
  box.dataset.cell = cell.number;
  Object.assign(box.style, {left: x + "px", top: y + "px", width: width + "px", height: height + "px",
                            background: colorOf(cell.name)});
  if (width < LEAST_NAMED_WIDTH || height < LABEL_HEIGHT) return;
  add(box, "span", labelOf(cell), "name");
  if (width >= LEAST_SIZED_WIDTH) add(box, "span", ` · ${size(cell.size)}`, "size");
  const inside = {x: x + INSET, y: y + LABEL_HEIGHT, width: width - 2 * INSET, height: height - LABEL_HEIGHT - INSET};
  for (const [child, area] of squarify(cell, inside)) drawCell(child, area);
}

// Relates a box's count to the one in the table of classes.
function describeCount(cell) {
  const here = cell.count + cell.nested, inHeap = cell.class_count;
  const nested = cell.nested ? ` The nested ones, ${count(cell.nested)} of these, are retained by others in this box.` : "";
  return here <= inHeap
    ? `This box is ${count(here)} of the ${count(inHeap)} ${cell.class} objects in the heap.${nested}`
    : `This box is ${objects(here)}.${nested} The table of classes leaves out objects of size zero.`;
}

function showDetails(cell) {
  const panel = byId("details");
  panel.replaceChildren();
  add(panel, "p", `${labelOf(cell)} · retains ${size(cell.size)}, ${share(cell.size)} of the heap`);
  if (cell === cells[0]) return;
  if (cell.class_count) add(panel, "p", describeCount(cell));
  addCopyable(add(panel, "p", cell.count > 1 ? "The id of one of them: " : "Its id: "), `@${cell.id}`);
  addCommand(panel, "Why that object is alive:", "paths", `@${cell.id}`);
  if (cell.is_cut)
    addCommand(panel, `The map stops at ${findings.map_depth} levels, and there is more inside. To go on:`, "top",
               `@${cell.id}`);
  else if (!cell.children.length)
    add(panel, "p", "Nothing inside it is large enough to draw.", "note");
}

function showTrail(cell) {
  const trail = [cell];
  while (trail[0] !== cells[0]) trail.unshift(cells[trail[0].parent]);
  byId("trail").replaceChildren();
  for (const each of trail) add(byId("trail"), "button", labelOf(each), "link").onclick = () => zoomTo(each.number);
}

// The map is one stop for the Tab key, however many boxes it has.
function drawMap() {
  const map = byId("treemap"), hadFocus = map.contains(document.activeElement);
  map.replaceChildren();
  drawCell(zoomedCell(), {x: 0, y: 0, width: map.clientWidth, height: map.clientHeight});
  map.firstChild?.setAttribute("tabindex", 0);
  if (hadFocus) map.firstChild?.focus({preventScroll: true});
}

function showZoom() {
  const hadFocus = byId("trail").contains(document.activeElement);
  showTrail(zoomedCell());
  showDetails(zoomedCell());
  drawMap();
  if (hadFocus) byId("trail").lastChild.focus({preventScroll: true});
}

const zoomTo = followZoom(showZoom);
const zoomIn = box => zoomTo(cellOfBox(box).number);
const focusNext = box => box.nextSibling?.focus(), focusPrevious = box => box.previousSibling?.focus();
const MAP_KEYS = {ArrowRight: focusNext, ArrowDown: focusNext, ArrowLeft: focusPrevious, ArrowUp: focusPrevious,
                  Enter: zoomIn, " ": zoomIn, Escape: () => zoomTo(zoomedCell().parent)};

byId("treemap").onkeydown = event => {
  if (!MAP_KEYS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  MAP_KEYS[event.key](event.target);
};
byId("treemap").onclick = event => {
  const box = event.target.closest(".box");
  if (box) zoomIn(box);
};
new ResizeObserver(drawMap).observe(byId("treemap"));
