// The report's heading and its suspects, and the wording that the other parts share with them.
"use strict";

const share = bytes => percent(bytes, findings.total_size);
const objects = number => `${count(number)} object${number === 1 ? "" : "s"}`;

// Offers a `jitlamp heap` command on this snapshot, for what the page does not have.
function addCommand(parent, purpose, command, operand) {
  const operands = [findings.file, operand];
  const words = [...operands.some(word => word.startsWith("-")) ? ["--"] : [], ...operands];
  addCopyable(add(parent, "p", purpose + " "), `jitlamp heap ${command} ${words.map(quoteForShell).join(" ")}`);
}

// Shows text as the commands print it, where the steps of a path are indented.
function addPrinted(parent, text) {
  let steps = null;
  for (const line of text.trimEnd().split("\n")) {
    steps = line.startsWith("    ") ? steps ?? add(parent, "pre") : null;
    if (steps) addText(steps, line.slice(4) + "\n");
    else add(parent, "p", line);
  }
  if (/^ {4}[[{]\*/m.test(text))
    add(parent, "p", "[*] and {*} stand for an index or key that differs from one of the objects to the next.", "note");
}

function showHeader() {
  document.title = spellControls(findings.file) + " – heap report";
  addText(byId("file"), findings.file);
  addText(byId("totals"),
          `${size(findings.total_size)} in ${objects(findings.nodes)}, with ${count(findings.edges)} references`);
  if (findings.note) addText(byId("remark"), "The runtime notes: " + findings.note);
}

function showSuspect(suspect) {
  const panel = add(byId("suspects"), "div", "", "panel suspect");
  addPrinted(panel, suspect.text);
  const inHeap = findings.classes.reduce((sum, row) => sum + (row.name === suspect.class ? row.count : 0), 0);
  if (suspect.class_count === 1 && inHeap > suspect.count)
    add(panel, "p", `This suspect is ${count(suspect.count)} of the ${count(inHeap)} ${suspect.class} objects in the heap.`,
        "note");
}

showHeader();
if (findings.headline) add(byId("suspects"), "p", findings.headline);
findings.suspects.forEach(showSuspect);
for (const caveat of findings.caveats) add(byId("suspects"), "p", caveat);
