// Runs the TypeScript compiler without end. Usage: compile.js TYPESCRIPT_FOLDER [judge]
'use strict';
const fs = require('fs');
const path = require('path');
const judged = require('./judged.js');
const [folder, judges] = process.argv.slice(2);
const ts = require(folder);

function compile() {
  const program = ts.createProgram([path.join(folder, 'lib/typescript.d.ts')], {noEmit: true});
  ts.getPreEmitDiagnostics(program);
}

// The compiler fills maps in every phase, so that is where it is stopped.
function judgeInMaps() {
  const set = Map.prototype.set;
  let calls = 0;
  Map.prototype.set = function counted(key, value) {
    if (++calls % 997 === 0) judged();
    return set.call(this, key, value);
  };
}

function main() {
  fs.writeSync(1, 'ready\n');
  if (judges) judgeInMaps();
  for (;;) compile();
}

main();
