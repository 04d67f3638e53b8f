// `light` takes a third of the time of `heavy`. Usage: split.js MILLISECONDS, of CPU time.
function light(value) {
  for (let step = 0; step < 20000; step++) value = Math.imul(value, value) | 1;
  return value;
}

function heavy(value) {
  for (let step = 0; step < 60000; step++) value = Math.imul(value, value) | 1;
  return value;
}

function mixed(round) {
  const words = JSON.parse(JSON.stringify(Array.from({ length: 40 }, (_, at) => `w${at * round}`)));
  return words.sort((one, other) => one.length - other.length).join(' ').replace(/\d+/g, '').length;
}

let value = 3;
const end = process.cpuUsage().user + 1000 * process.argv[2];
const start = performance.now();
let round = 0;
for (; round % 16 || process.cpuUsage().user < end; round++)
  value = light(value) + heavy(value) + mixed(round) | 0;
console.log(`${round} rounds in ${(performance.now() - start) / 1000} s`);
