// The leak: each request listens to a bus that outlives it, and never stops.
const {EventEmitter} = require('events');

const settingsBus = new EventEmitter().setMaxListeners(0);

exports.serve = request => {
  const table = new Array(120).fill(request);
  settingsBus.on('reload', function onReload() {
    table.fill(0);
  });
};
