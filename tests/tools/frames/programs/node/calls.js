// A busy program with a known call graph, which tests/tools/frames/node.py has too. It fills the
// heap, throws, and keeps changing a type, so that stops fall in collections and deoptimisations.
'use strict';

function leaf(n) { return (n * 31 + 7) % 1009; }
function inner(n) { return leaf(n) + leaf(n + 1); }
function outer(n) { return inner(n) + inner(n + 2); }
function key(n) { return leaf(n); }
function descend(n) { return n ? descend(n - 1) + 1 : leaf(n); }
function fail(n) { throw n; }
function match(n) { return /(\d+)-(\d+)$/.test(`${n}-${n}`); }
function* produce(n) { for (let at = 0; at < 4; at++) yield leaf(n + at); }

class Item {
  constructor(n) {
    this.value = leaf(n);
    this.parts = [n, {n}];
  }
}

const kept = new Array(50000);

function turn(n, measure) {
  kept[n % kept.length] = new Item(n);
  let sum = outer(n) + descend(n % 8, n) + [n, 1, 2].map(key).length + match(n) + measure(n);
  for (const each of produce(n)) sum += each;
  try {
    if (n % 64 === 0) fail(n);
  } catch (thrown) {
    sum += thrown;
  }
  return sum;
}

function main() {
  require('fs').writeSync(1, 'ready\n');
  for (let round = 0; ; round++) {
    const measure = new Function('leaf', `return function fresh(n) { return leaf(n) + ${round}; }`)(leaf);
    for (let n = 0; n < 30000; n++) turn(n, measure);
  }
}

main();
