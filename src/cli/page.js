// What every page of jitlamp's needs: its findings, safe text, numbers, and a zoom that lasts.
"use strict";

const byId = id => document.getElementById(id);
const findings = JSON.parse(byId("findings").textContent);

// A name could reorder the figures beside it. So a control of the writing direction is spelled out,
// and each run of right-to-left letters is isolated from its surroundings.
const DIRECTION_CONTROL = /\p{Bidi_Control}/gu;
const RIGHT_TO_LEFT_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]";
const RIGHT_TO_LEFT_RUN = new RegExp(`(${RIGHT_TO_LEFT_LETTER}(?: ?${RIGHT_TO_LEFT_LETTER})*)`, "u");

const spellControls = text =>
  text.replace(DIRECTION_CONTROL, control => "\\u" + control.charCodeAt(0).toString(16).padStart(4, "0"));

// Names come from the user's files, so they enter the page only through this, and only as text.
function addText(parent, text) {
  spellControls(text).split(RIGHT_TO_LEFT_RUN).forEach((run, index) => {
    if (index % 2) parent.appendChild(document.createElement("bdi")).append(run);
    else if (run) parent.append(run);
  });
}

function setText(element, text) {
  element.replaceChildren();
  addText(element, text);
}

function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  addText(child, text);
  if (className) child.className = className;
  return child;
}

// Where the browser refuses the clipboard, the text is at least selected.
function addCopyable(parent, text) {
  const code = add(parent, "code", text, "copyable"), button = add(parent, "button", "Copy", "link");
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(text).then(() => { button.textContent = "Copied"; }, () => {});
  };
}

const quoteForShell = word => /^[\w@./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

const count = new Intl.NumberFormat("en-US").format;
const percent = (part, whole) => (whole ? 100 * part / whole : 0).toFixed(1) + "%";

function size(bytes) {
  let unit = 0;
  for (; bytes >= 999.95; unit++) bytes /= 1000;
  return bytes.toFixed(unit ? 1 : 0) + " " + ["B", "kB", "MB", "GB", "TB", "PB", "EB"][unit];
}

const hashOf = name => [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 7);
const colorOf = name => `hsl(${hashOf(name)} 50% var(--light))`;

function focusOnSlash(input) {
  addEventListener("keydown", event => {
    if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.focus();
  });
}

// What a page is showing is in its address, as in "#box-12&thread-3", so Back and reload keep it.
const addressNumbers = () =>
  Object.fromEntries([...location.hash.matchAll(/([a-z]+)-(\d+)/g)].map(([, name, number]) => [name, Number(number)]));
const addressNumber = name => addressNumbers()[name] ?? 0;

// Calls `draw` now and whenever the address changes. Returns a function that changes some of its numbers.
function followAddress(draw) {
  addEventListener("popstate", draw);
  draw();
  return changes => {
    if (Object.keys(changes).every(name => changes[name] === addressNumber(name))) return;
    const numbers = Object.entries({...addressNumbers(), ...changes}).filter(([, number]) => number);
    history.pushState(null, "", "#" + numbers.map(pair => pair.join("-")).join("&"));
    draw();
  };
}

// For a chart whose only state is the number of the box that it is zoomed to.
const zoomedNumber = () => addressNumber("box");

function followZoom(draw) {
  const goTo = followAddress(draw);
  return box => goTo({box});
}

// A long table grows by a batch of rows at each press of the button "more". Returns how many are now shown.
function addBatch(rows, shown, size, addRow) {
  rows.slice(shown, shown + size).forEach(addRow);
  const left = rows.length - shown - size;
  byId("more").hidden = left <= 0;
  byId("more").textContent = `Show ${left > size ? `${size} more of ` : ""}the other ${count(left)}`;
  return shown + size;
}
