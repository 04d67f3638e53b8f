function inner(count) {
  return JSON.stringify([count, `${count}`.repeat(3)]).length + (Math.sqrt(count) | 0);
}

function middle(count) {
  return [count, 3, 1].sort((one, other) => inner(one) - inner(other)).length;
}

function outer() {
  for (let round = 0; ; round++) {
    [round, 1].sort((one) => middle(one));
    if (round === 20000) require('fs').writeSync(1, 'ready\n');
  }
}

outer();
