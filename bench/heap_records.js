// The "records" graph of tests/runtime/heap/workload.c, which node writes. Prints the cost as JSON.
// Usage: node heap_records.js OBJECTS PATH
const v8 = require('node:v8');

class Detail {
  constructor(owner) {
    this.owner = owner;
  }
}

class Record {
  constructor(number) {
    this.name = 'user-' + number;  // short enough for V8 to keep it flat
    this.peer = this;
    this.detail = new Detail(this);
  }
}

const all = new Array(Math.floor(process.argv[2] / 3));
for (let at = 0; at < all.length; at++) {
  all[at] = new Record(at);
  all[at].peer = all[Math.floor(Math.random() * (at + 1))];
}
globalThis.all = all;

const resident = process.memoryUsage.rss();
const start = performance.now();
const before = process.cpuUsage();
v8.writeHeapSnapshot(process.argv[3]);
const used = process.cpuUsage(before);
const wall = (performance.now() - start) / 1e3;
console.log(JSON.stringify({
  objects: 3 * all.length,
  wall,
  cpu: (used.user + used.system) / 1e6,
  pause: wall,
  extra_bytes: process.resourceUsage().maxRSS * 1024 - resident,
}));
