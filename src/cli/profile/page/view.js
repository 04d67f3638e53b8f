// The page's heading, and what it is showing. That is in the address, so Back and reload keep it:
//   thread            an option of the list of threads
//   callers, callees  one more than the number of the function from which the graph starts
//   box, depth        the box that it is zoomed to, as Boxes.find takes it
"use strict";

const FEW_WARNINGS = 2;

function showHeading() {
  const {command, time, clock, elapsed, samples, rate, cut_short: stops, warnings} = findings;
  addText(byId("command"), command ?? "Profile");
  document.title = `${spellControls(command ?? "Profile")} · flame graph`;
  byId("totals").textContent = `${duration(time)} of ${clock === "cpu" ? "CPU" : "wall"} time in ${duration(elapsed)}, ` +
    `from ${count(samples)} sample${samples === 1 ? "" : "s"} at ${count(rate)} Hz.` +
    (findings.why_empty ? ` ${findings.why_empty}` : "");
  if (stops.length) {
    const list = add(byId("caveats"), "details"), cut = stops.reduce((sum, stop) => sum + stop.samples, 0);
    add(list, "summary", `${percent(cut, samples)} of the stacks were cut short, and are under [cut short]`);
    for (const stop of stops) add(list, "p", `${percent(stop.samples, samples)}: ${stop.reason}`);
  }
  if (warnings.length) {
    const list = add(byId("caveats"), "details");
    list.open = warnings.length <= FEW_WARNINGS;
    add(list, "summary", `${count(warnings.length)} warning${warnings.length > 1 ? "s" : ""}`);
    for (const warning of warnings) add(list, "p", warning);
  }
  const used = new Set(frameKind);
  findings.kinds.forEach((kind, number) => {
    if (!used.has(number)) return;
    const entry = add(byId("legend"), "span");
    add(entry, "span", "", `swatch ${kind}`);
    entry.append(kind);
  });
}

// All threads, and then each process and its threads.
function listThreads() {
  const choices = [], processes = new Map();
  const addChoice = (label, threads) => {
    const time = threads.reduce((sum, thread) => sum + thread.time, 0);
    byId("threads").add(new Option(spellControls(`${label} · ${percent(time, findings.time)}`)));
    choices.push(new Set(threads.map(thread => thread.number)));
  };
  addChoice("All threads", findings.threads);
  for (const thread of findings.threads) {
    const label = thread.process === null && !thread.samples ? thread.process_name
      : `${thread.process_name ?? ""} (${thread.process ?? "later processes"})`;
    if (!processes.has(label)) processes.set(label, []);
    processes.get(label).push(thread);
  }
  for (const [label, threads] of processes) {
    if (processes.size > 1) addChoice(label, threads);
    if (threads.length === 1) continue;
    for (const thread of threads)
      addChoice(`\u2003${thread.name ?? ""} (${thread.id ?? "later threads"})`, [thread]);
  }
  byId("threads").hidden = choices.length < 2;
  return choices;
}

const threadChoices = listThreads();

function showView() {
  const choice = threadChoices[addressNumber("thread")] ? addressNumber("thread") : 0;
  const start = (addressNumber("callers") || addressNumber("callees")) - 1;
  const number = functions[start] ? start : NO_FUNCTION, isTowardCallers = number === addressNumber("callers") - 1 && number >= 0;
  const hadFocus = [byId("trail"), byId("details")].some(part => part.contains(document.activeElement));

  let {boxes} = graph;
  const hasNewThreads = choice !== graph.threadChoice, times = hasNewThreads ? sumTimes(threadChoices[choice]) : boxes.times;
  if (hasNewThreads || number !== boxes.top.function || isTowardCallers !== boxes.isTowardCallers)
    boxes = new Boxes(times, number, isTowardCallers);
  graph.threadChoice = byId("threads").selectedIndex = choice;
  showGraph(boxes, boxes.find(addressNumber("box"), addressNumber("depth")));
  if (hasNewThreads) searchFunctions();
  showTrail();
  showDetails();
  byId("below").textContent = isTowardCallers ? "its callers are below it" : "what it calls is below it";
  if (hadFocus) byId("graph").focus({preventScroll: true});
}

showHeading();
const goTo = followAddress(showView);

function zoomTo(box) {
  goTo({box: box.depth ? box.sources[0] : 0, depth: box.depth});
}

function showFunction(number, isTowardCallers) {
  goTo({callers: isTowardCallers ? number + 1 : 0, callees: isTowardCallers ? 0 : number + 1, box: 0, depth: 0});
}

function zoomOut() {
  if (graph.zoomed.parent) zoomTo(graph.zoomed.parent);
  else showFunction(NO_FUNCTION);
}

byId("threads").onchange = () => goTo({thread: byId("threads").selectedIndex});
