// The search, and the table of functions. There may be tens of thousands, so the rows are drawn a batch at a time.
"use strict";

const BATCH = 50;
const table = {order: "own", rows: [], shown: 0};
const searchedTexts = functions.map((each, number) => spellControls(`${each.function}\n${fileOf(number)}`).toLowerCase());

function addTimeCell(row, time) {
  const cell = add(row, "td", shareOf(time));
  cell.style.setProperty("--share", shareOf(time));
  add(cell, "span", duration(time), "note");
}

function addFunctionRow({number, own, total, kinds}) {
  const row = add(byId("functionRows"), "tr");
  addTimeCell(row, own);
  addTimeCell(row, total);
  const cell = add(row, "td"), button = add(cell, "button"), kind = findings.kinds[indexOfLargest(kinds)];
  add(button, "span", "", `swatch ${kind}`).title = kind;
  addText(button, functions[number].function);
  add(cell, "span", fileOf(number), "note");
  row.onclick = () => {
    showFunction(number, true);
    byId("controls").scrollIntoView();
    byId("graph").focus({preventScroll: true});
  };
}

function showBatch() {
  table.shown = addBatch(table.rows, table.shown, BATCH, addFunctionRow);
}

function showTable() {
  const {order} = table;
  table.rows = graph.boxes.times.byFunction.filter(row => row.total && (graph.matches?.[row.number] ?? true))
    .sort((one, other) => other[order] - one[order] || other.total - one.total);
  table.shown = 0;
  for (const heading of byId("headings").children) heading.ariaSort = heading.dataset.order === order ? "descending" : null;
  byId("functionRows").replaceChildren();
  showBatch();
}

// A stack counts once, however many of its functions match.
function describeMatches() {
  const {times} = graph.boxes, found = table.rows.length;
  if (!found) return "Nothing matches.";
  const time = outermostCalls(times, number => graph.matches[number]).reduce((sum, node) => sum + times.total[node], 0);
  return `${count(found)} function${found > 1 ? "s" : ""}, in ${shareOf(time)} of the time`;
}

function searchFunctions() {
  const wanted = spellControls(byId("search").value.trim()).toLowerCase();
  graph.matches = wanted ? searchedTexts.map(text => text.includes(wanted)) : null;
  showTable();
  byId("matches").textContent = wanted ? describeMatches() : "";
  drawRows();
}

for (const [title, order] of [["Own", "own"], ["Total", "total"]]) {
  const heading = add(byId("headings"), "th");
  heading.dataset.order = order;
  add(heading, "button", title);
  heading.onclick = () => {
    table.order = order;
    showTable();
  };
}
add(byId("headings"), "th", "Function");
byId("search").oninput = searchFunctions;
byId("more").onclick = showBatch;
focusOnSlash(byId("search"));
