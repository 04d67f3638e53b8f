// The call tree, as flame_graph.c writes it, and its times. It may have millions of nodes, so it is kept in
// typed arrays, and nothing here recurses. A node comes after its parent, and node 0 is the root.
"use strict";

// The columns of a table that has a comma after each number.
function readColumns(table, types) {
  const numbers = JSON.parse(`[${table}0]`), rows = (numbers.length - 1) / types.length;
  return types.map((Type, column) => {
    const values = new Type(rows);
    for (let row = 0; row < rows; row++) values[row] = numbers[row * types.length + column];
    return values;
  });
}

const [frameFunction, frameLine, frameKind] = readColumns(findings.frames, [Int32Array, Uint32Array, Uint8Array]);
const [stackNode, stackThread, stackTime] = readColumns(findings.stacks, [Int32Array, Int32Array, Float64Array]);
const [parentOf, frameOf] = readColumns("0,0," + findings.nodes, [Int32Array, Int32Array]);
const NODES = parentOf.length, functions = findings.functions;

const firstChild = new Int32Array(NODES), nextSibling = new Int32Array(NODES);
for (let node = NODES - 1; node; node--) {
  parentOf[node] = node - parentOf[node];
  nextSibling[node] = firstChild[parentOf[node]];
  firstChild[parentOf[node]] = node;
}

const functionOf = node => frameFunction[frameOf[node]];

// Calls `enter` and `leave` for each node but the root, depth first. Children are skipped unless `enter` returns true.
function walk(enter, leave = () => {}) {
  for (let node = firstChild[0]; node;) {
    if (enter(node) && firstChild[node]) {
      node = firstChild[node];
      continue;
    }
    for (; node && !nextSibling[node]; node = parentOf[node]) leave(node);
    if (node) leave(node);
    node = nextSibling[node];
  }
}

// The times of each node and each function, in the threads whose numbers are in the set. A function that
// recurses gets a stack's time once.
function sumTimes(threads) {
  const own = new Float64Array(NODES);
  stackNode.forEach((node, stack) => { if (threads.has(stackThread[stack])) own[node] += stackTime[stack]; });
  const total = own.slice();
  for (let node = NODES - 1; node; node--) total[parentOf[node]] += total[node];

  const byFunction = functions.map((_, number) => ({number, own: 0, total: 0, open: 0, kinds: findings.kinds.map(() => 0)}));
  walk(node => {
    const sums = byFunction[functionOf(node)];
    sums.own += own[node];
    sums.kinds[frameKind[frameOf[node]]] += total[node];
    if (!sums.open++) sums.total += total[node];
    return total[node];
  }, node => byFunction[functionOf(node)].open--);
  return {own, total, byFunction};
}

// The nodes whose function passes the test, and that are not within another such node.
function outermostCalls(times, test) {
  const found = [];
  walk(node => {
    if (!times.total[node]) return false;
    if (!test(functionOf(node))) return true;
    found.push(node);
    return false;
  });
  return found;
}

const indexOfLargest = values => values.indexOf(Math.max(...values));

function duration(nanoseconds) {
  const seconds = nanoseconds / 1e9;
  return seconds < 0.9995 ? `${(seconds * 1e3).toFixed(0)} ms` : `${seconds.toFixed(seconds < 99.995 ? 2 : 0)} s`;
}
