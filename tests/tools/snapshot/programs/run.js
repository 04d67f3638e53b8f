// Runs a program's `serve` in rounds, and takes a snapshot after each.
// Usage: node run.js PROGRAM REQUESTS_IN_A_ROUND SNAPSHOT...
const path = require('path');
const v8 = require('v8');

const [program, requests, ...snapshots] = process.argv.slice(2);
const {serve} = require(path.join(__dirname, program));

async function main() {
  let request = 0;
  for (const snapshot of snapshots) {
    for (let left = Number(requests); left; left--) await serve(request++);
    await new Promise(setImmediate);
    v8.writeHeapSnapshot(snapshot);
  }
  process.exit(0);
}

main();
