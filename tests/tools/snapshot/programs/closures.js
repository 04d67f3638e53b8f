// The leak: closures share one context, so the method of each state holds the state before it.
let current = null;

exports.serve = request => {
  const previous = current;
  const isFirst = () => previous === null;
  current = {rows: new Array(120).fill(request), describe() { return 'state'; }};
  return isFirst();
};
