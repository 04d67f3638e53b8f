// Judges itself under calls of every shape, in each of V8's tiers. It needs --allow-natives-syntax.
// Its one line before the stops says how many there will be.
'use strict';
const fs = require('fs');
const vm = require('vm');
const judged = require('./judged.js');

// Each of these makes fresh functions, which V8 can inline into the first, and which call `leaf`.
const SHAPES = [
  `function inner(n) { return leaf(n) + 1; }
   Object.defineProperty(inner, 'name', {value: 'renamed'});
   const arrow = (n) => 2 *
     inner(n);
   function outer(n) {
     arrow(0);
     return arrow(n);
   }
   return [outer, arrow, inner];`,
  `function each(n) { leaf(n); }
   function outer(n) { [0, n].forEach(each); }
   return [outer, each];`,
  `class Point { constructor(n) { this.n = n; this.m = this.size; } get size() { return leaf(this.n); } }
   function outer(n) { return new Point(n).m; }
   return [outer, Point, Object.getOwnPropertyDescriptor(Point.prototype, 'size').get];`,
  `function* produce(n) { yield 1; yield leaf(n); }
   async function outer(n) { for (const each of produce(n)) n += each; }
   return [outer, produce];`,
  // Operands of two bytes come before the call, and the names of the variables are in a hash table.
  `function outer(n) {
     ${Array.from({length: 300}, (_, at) => `let v${at} = n + ${at}; kept = () => v${at};`).join('\n')}
     return leaf(n);
   }
   var kept;
   return [outer];`,
];

// What `leaf` does for each argument. The frames under it are invalidated before the second stop,
// and the last stop is in frames that the deoptimiser has made.
const [PASS, JUDGE, INVALIDATE, DEOPTIMISE] = [0, 1, 2, 3];
let outermost;

function leaf(action) {
  if (action === INVALIDATE || action === DEOPTIMISE) %DeoptimizeFunction(outermost);
  if (action === JUDGE || action === INVALIDATE || isResumed) judged();
  isResumed = action === DEOPTIMISE;
  return 0;
}
let isResumed = false;
%NeverOptimizeFunction(leaf);

function optimiser(request) {
  return (functions) => {
    for (const each of functions) %PrepareFunctionForOptimization(each);
    for (let round = 0; round < 20; round++) functions[0](PASS);
    request(functions[0]);
    functions[0](PASS);
  };
}

const TIERS = [
  () => {},
  (functions) => {
    functions[0](PASS);
    for (const each of functions) %CompileBaseline(each);
  },
  optimiser((outer) => %OptimizeFunctionOnNextCall(outer)),
];
if (parseInt(process.versions.node, 10) >= 24)
  TIERS.push(optimiser(new Function('outer', '%OptimizeMaglevOnNextCall(outer)')));

const stops = [];
let count = 0;

function add(source, tier, action) {
  const functions = vm.compileFunction(source, ['leaf'], {filename: `shape${count++}.js`})(leaf);
  stops.push(() => {
    outermost = functions[0];
    tier(functions);
    outermost(action);
  });
}

const TWICE = `function each(n) { leaf(n); leaf(0); }
               function outer(n) { [n].forEach(each); }
               return [outer, each];`;
for (const tier of TIERS) for (const source of SHAPES) add(source, tier, JUDGE);
for (const tier of TIERS.slice(2)) {
  add(SHAPES[0], tier, INVALIDATE);
  add(TWICE, tier, DEOPTIMISE);
}

function named(name) {
  return Object.defineProperty(() => judged(), 'name', {value: name});
}

globalThis.judged = judged;
const long = 'a name that is long enough for V8 to share its characters';
const table = {};
table.inferred = function() { judged(); };
stops.push(
  table.inferred,
  {[long.slice(2, 6) + 'd']() { judged(); }}.named,
  named(long.slice(2, 30)),
  named(long.slice(0, 20) + `${count} größe 変数 𐐷`),
  () => new class Fields { field = judged(); }(),
  () => class Statics { field = 1; static field = judged(); },
  () => class Block { static { judged(); } },
  () => JSON.stringify({toJSON: judged}),
  () => 'abc'.replace(/b/, function replacer() { judged(); }),
  () => [2, 1].sort(() => judged()),
  () => vm.runInThisContext('\r\n\r \u2028 (function 変数() {\r\n judged(); })()',
                            {filename: 'ü.js', lineOffset: 10}),
  () => vm.runInThisContext(`${long}\n\n\njudged(); // ${long}`.slice(long.length + 1), 'part.js'),
  () => vm.runInNewContext('\njudged()\n//# sourceURL=other.js', {judged}, {lineOffset: 5}),
  () => (0, eval)('\n(() => judged())()'));

fs.writeSync(1, `ready ${stops.length}\n`);
for (const stop of stops) stop();
