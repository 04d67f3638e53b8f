// The program that differential.py describes, in JavaScript with V8's natives syntax.
const { execSync } = require('node:child_process');
const [PAUSE, WAIT, CRASH] = [0, 1, 2];

function shop_price(count) {
  const price = count * 3;
  return price;
}

function shop_tax(count) {
  const price = shop_price(count);
  return price + 1;
}

function shop_goods(count) {
  const price = shop_price(count);
  const tax = shop_tax(count);
  return price + tax;
}

function shop_postage(count) {
  const tax = shop_tax(count);
  return tax + 5;
}

function shop_total(count) {
  const goods = shop_goods(count);
  const postage = shop_postage(count);
  return goods + postage;
}

function later(count) {
  const total = shop_total(count);
  return total + 2;
}

function halt(how) {
  if (how === WAIT) execSync('echo waiting; read line', { stdio: 'inherit' });
  else process.kill(process.pid, how === PAUSE ? 'SIGTRAP' : 'SIGSEGV');
  return 0;
}

function interlude(how) {
  const status = halt(how);
  return status + 1;
}

// V8 would interpret functions that run as seldom as these.
for (const f of [shop_price, shop_tax, shop_goods, shop_postage, shop_total, halt]) {
  %CompileBaseline(f);
}
