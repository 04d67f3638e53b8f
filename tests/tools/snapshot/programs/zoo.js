// Something for each of DevTools' rules.
const vm = require('vm');

const makeTwin = () => class Twin { constructor() { this.home = []; } };
const First = makeTwin();
const Second = class Twin { constructor() { this.home = new Set(); } };
const awkward = ['</script><b>', '\x1b[31mred', 'a,b', 'say "hi"', 'é☃😀', '\ud800', 'x'.repeat(130), ''];
const zoo = globalThis.zoo = {weak: new WeakMap(), keys: [], refs: [], list: null, items: [], odd: []};
zoo.realm = vm.runInNewContext('({values: [1.5, 2n ** 80n, /x/, Symbol("s")]})');

exports.serve = request => {
  const key = {request: `key ${request}`}, item = {payload: [request]};
  zoo.keys.push(key);
  zoo.weak.set(key, {next: zoo.keys[request >> 1], value: item});
  zoo.weak.set(item, new (request % 2 ? First : Second)());
  zoo.refs.push(new WeakRef(item));
  zoo.list = {item, next: zoo.list};
  zoo.items.push(item);
  const name = awkward[request % awkward.length];
  zoo.odd.push({[name]: key, [Symbol()]: key, [Symbol()]: item, get now() { return request; }},
               new ({[name]: class {}})[name](),
               Object.fromEntries(Array.from({length: request % 40}, (_, at) => [`é${at}`, key])),
               `${name} and more than a few letters `.concat(request).slice(1));
  if (request % 3 === 0) zoo.odd.shift();
};
