// `light` takes a third of the time of `heavy`. Its arguments are those of split.cpp.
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
const times = process.argv[3] && [];
for (let round = 0; round % 16 || process.cpuUsage().user < end; round++) {
  value = light(value) + heavy(value) + mixed(round) | 0;
  times?.push(Number(process.hrtime.bigint()));
}
if (times) console.log(times.join('\n'));
