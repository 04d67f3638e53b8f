// Usage: waiting.js SCENE [ADDON]
'use strict';
const fs = require('fs');
const {Worker, isMainThread, workerData} = require('worker_threads');

function wait() {
  fs.writeSync(1, 'ready\n');
  fs.readSync(0, Buffer.alloc(1));
}

function addon() {
  const module = {exports: {}};
  process.dlopen(module, process.argv[3]);
  return module.exports;
}

function calledBack() { wait(); }

// (module (import "m" "f" (func)) (func (export "g") call 0))
const WASM = Buffer.from('0061736d01000000010401600000020701016d016600000302010007050101670001' +
                         '0a0601040010000b', 'hex');

const scenes = {
  wait,
  callback() { addon().callBack(calledBack); },
  crash() { addon().store(); },
  wasm() { new WebAssembly.Instance(new WebAssembly.Module(WASM), {m: {f: calledBack}}).exports.g(); },
  worker() { new Worker(__filename, {workerData: 'inWorker'}); },
  inWorker() { wait(); },
  deep(left = 5000) { return left ? scenes.deep(left - 1) + 1 : wait(); },
  names() {
    require('vm').runInThisContext('(function(wait) { wait(); })', '\x1b[2J.js')(wait);
  },
  evaluated() {
    new Function('wait', 'function far() {'.padEnd(300) + 'wait(); }\n[1].map(far);')(wait);
  },
  abort() { process.abort(); },
  fail() { return null.price; },
  spin() {
    for (let count = 0; ; count++) if (count === 1e8) fs.writeSync(1, 'ready\n');
  },
  regexp() {
    const pattern = /(a+)+b/;
    for (let round = 0; round < 3; round++) pattern.test('ab');
    fs.writeSync(1, 'ready\n');
    pattern.test('a'.repeat(60));
  },
  leak() {
    for (const kept = []; ;) kept.push(new Array(1000).fill(kept.length));
  },
};

scenes[isMainThread ? process.argv[2] : workerData]();
