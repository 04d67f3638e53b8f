// The table of classes. A heap can have tens of thousands, so the rows are drawn a batch at a time.
"use strict";

const BATCH = 200, SYSTEM_DISTANCE = 100000000;

const distance = steps => steps < 0 ? "–" : steps >= SYSTEM_DISTANCE ? "system" : count(steps);
const columns = [
  {title: "Class", value: row => row.name, rises: true},
  {title: "Count", value: row => row.count, text: row => count(row.count)},
  {title: "Shallow", value: row => row.shallow_size, text: row => size(row.shallow_size)},
  {title: "Retained", value: row => row.retained_size,
   text: row => `${size(row.retained_size)} (${share(row.retained_size)})`},
  {title: "Distance", value: row => row.distance < 0 ? Infinity : row.distance,
   text: row => distance(row.distance), rises: true},
];
const view = {column: columns[3], rises: false, sorted: [], matching: [], shown: 0};

// A label may be cut short, or have a location that the name lacks.
findings.classes.forEach(row => { row.searched = spellControls(`${row.name}\n${row.label}`).toLowerCase(); });

function describePath(path, row) {
  const members = path.count === row.count ? objects(path.count) : `${count(path.count)} of the ${objects(row.count)}`;
  return `${members}, retaining ${size(path.retained_size)}:\n${path.text}`;
}

function addPaths(parent, row) {
  if (row.paths.length) addPrinted(parent, row.paths.map(path => describePath(path, row)).join(""));
  const others = row.count - row.paths.reduce((sum, path) => sum + path.count, 0);
  if (!row.paths.length)
    addCommand(parent, "This heap has too many long paths for one page. For this class's:", "paths", row.label);
  else if (others)
    addCommand(parent, `For the other ${objects(others)}:`, "paths", row.label);
}

function togglePaths(line, row) {
  const button = line.querySelector("button"), wasOpen = button.ariaExpanded === "true";
  button.ariaExpanded = !wasOpen;
  if (wasOpen) {
    line.nextSibling.remove();
    return;
  }
  const below = byId("classes").insertRow(line.sectionRowIndex + 1), content = add(below, "td");
  below.className = "paths";
  content.colSpan = columns.length;
  addPaths(content, row);
}

function addRow(row) {
  const line = add(byId("classes"), "tr", "", "class");
  add(add(line, "td"), "button", row.label).ariaExpanded = false;
  columns.slice(1).forEach(column => add(line, "td", column.text(row)));
  line.onclick = () => togglePaths(line, row);
}

function showBatch() {
  view.shown = addBatch(view.matching, view.shown, BATCH, addRow);
}

function filterClasses() {
  const typed = byId("filter").value.trim(), wanted = spellControls(typed).toLowerCase();
  view.matching = view.sorted.filter(row => row.searched.includes(wanted));
  view.shown = 0;
  setText(byId("matches"), typed && !view.matching.length
    ? `No class has "${typed}" in its name.`
    : `${count(view.matching.length)} of ${count(view.sorted.length)} classes. Click one to see why its objects are alive.`);
  byId("classes").replaceChildren();
  showBatch();
}

function sortClasses() {
  const {value} = view.column, sign = view.rises ? 1 : -1;
  view.sorted = [...findings.classes].sort((one, other) => sign * ((value(one) > value(other)) - (value(one) < value(other))));
  for (const column of columns)
    column.heading.ariaSort = column !== view.column ? "none" : view.rises ? "ascending" : "descending";
  filterClasses();
}

for (const column of columns) {
  column.heading = add(byId("headings"), "th");
  add(column.heading, "button", column.title);
  column.heading.onclick = () => {
    view.rises = column === view.column ? !view.rises : Boolean(column.rises);
    view.column = column;
    sortClasses();
  };
}
byId("filter").oninput = filterClasses;
byId("more").onclick = showBatch;
byId("find").onclick = () => byId("filter").focus();
focusOnSlash(byId("filter"));
sortClasses();
