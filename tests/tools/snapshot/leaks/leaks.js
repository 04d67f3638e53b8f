// Programs on real libraries, each with and without a leak. trial.py describes the protocol.
// Usage: node --expose-gc leaks.js NAME leaky|healthy SNAPSHOT
const fs = require('fs');
const inspector = require('inspector');
const v8 = require('v8');

const [name, mode, snapshot] = process.argv.slice(2);
const leaks = mode === 'leaky';
const body = id => new Array(500).fill(id + 0.5);

// Each returns how many requests to serve, and the function that serves one.
const programs = {
  'lodash-memoize'() {
    const render = require('lodash').memoize(body);
    return [2000, id => render(leaks ? id : id % 10)];
  },
  'lru-cache'() {
    const pages = new (require('lru-cache').LRUCache)({max: leaks ? 5000 : 20});
    return [2000, id => pages.set(`/page/${id}`, {id, body: body(id)})];
  },
  'rxjs-subscriptions'() {
    const {Subject, map} = require('rxjs'), prices = new Subject();
    return [2000, id => {
      const rows = body(id), subscription = prices.pipe(map(at => rows[at])).subscribe(() => {});
      if (!leaks) subscription.unsubscribe();
    }];
  },
  'rxjs-replay'() {
    const events = new (require('rxjs').ReplaySubject)(leaks ? Infinity : 10);
    return [2000, id => events.next({id, body: body(id)})];
  },
  eventemitter3() {
    const bus = new (require('eventemitter3'))();
    return [2000, id => {
      const rows = body(id), listener = () => rows;
      bus.on('reload', listener);
      if (!leaks) bus.off('reload', listener);
    }];
  },
  'redux-subscribers'() {
    const store = require('redux').legacy_createStore(() => 0);
    return [2000, id => {
      const rows = body(id), unsubscribe = store.subscribe(() => rows);
      store.dispatch({type: 'opened'});
      if (!leaks) unsubscribe();
    }];
  },
  'mobx-reactions'() {
    const {observable, autorun} = require('mobx'), theme = observable.box('dark');
    return [2000, id => {
      const rows = body(id), dispose = autorun(() => rows[theme.get()]);
      if (!leaks) dispose();
    }];
  },
  'ajv-schemas'() {
    const ajv = new (require('ajv'))();
    const schemaOf = id => ({type: 'object', properties: {id: {const: id}}, examples: body(id)});
    const constant = schemaOf(0);
    return [600, id => ajv.compile(leaks ? schemaOf(id) : constant)({id})];
  },
  'handlebars-partials'() {
    const handlebars = require('handlebars');
    return [2000, id => handlebars.registerPartial(`mail${leaks ? id : 0}`, body(id).join(' '))];
  },
  'prom-client-labels'() {
    const hits = new (require('prom-client').Counter)({name: 'hits', help: '-', labelNames: ['url']});
    return [30000, id => hits.inc({url: `/orders/${leaks ? id : ':id'}`})];
  },
  'two-indexes'() {
    class Session { rows = body(0); }
    const byId = new Map(), byToken = new Map();
    return [2000, id => {
      const session = new Session();
      byId.set(id, session);
      byToken.set(`token${id}`, session);
      if (!leaks) byId.delete(id), byToken.delete(`token${id}`);
    }];
  },
  'weak-maps'() {
    class Parser { table = new Array(10000).fill(1.5); }
    class Job { parsers = new WeakMap([[globalThis.DEFAULTS ??= {}, new Parser()]]); }
    const history = [];
    return [100, () => history.push(new Job()) > 3 && !leaks && history.shift()];
  },
  'vm-contexts'() {
    const network = globalThis.network = {request() {}}, original = network.request;
    return [20, () => {
      require('vm').runInNewContext(`var fixtures = new Array(50000).fill(1.5), earlier = network.request;
                                     network.request = function patched() { return earlier(); }`, {network});
      if (!leaks) network.request = original;
    }];
  },
  intervals() {
    return [2000, id => {
      const rows = body(id), timer = setInterval(function poll() { rows.pop(); }, 3600e3);
      if (!leaks) clearInterval(timer);
    }];
  },
};

function objectWithId(id) {
  const session = new inspector.Session();
  session.connect();
  session.post('HeapProfiler.getObjectByHeapObjectId', {objectId: String(id)}, (error, found) => {
    if (!error)
      session.post('Runtime.callFunctionOn', {objectId: found.result.objectId,
                                              functionDeclaration: 'function () { found = this }'});
  });
  return [session, globalThis.found];
}

function empty(object) {
  if (object instanceof Map || object instanceof Set) object.clear();
  else if (Array.isArray(object)) object.length = 0;
  else for (const key of Reflect.ownKeys(object)) Reflect.set(object, key, undefined);
}

// A closure's variable cannot be assigned from outside, so its value is emptied.
function clear(holder) {
  const step = holder.path.findLast(step => step.edge === holder.field);
  const isProperty = holder.clear === 'field' && step.edge_type === 'property';
  const {id} = isProperty ? holder.field_of : holder.clear === 'field' ? step : holder.object;
  globalThis.found = undefined;
  const [session, object] = objectWithId(id);
  if (object && isProperty) object[holder.field] = undefined;
  else if (object) empty(object);
  globalThis.found = undefined;
  return session;
}

async function used() {
  for (let round = 0; round < 3; round++) await new Promise(setImmediate), gc();
  return process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers;
}

async function main() {
  const [requests, serve] = programs[name]();
  module.exports.serve = serve;
  for (let id = 0; id < requests; id++) serve(id);
  await used();
  v8.writeHeapSnapshot(snapshot);
  fs.writeSync(1, 'ready\n');
  const holders = JSON.parse(fs.readFileSync(0, 'utf8')), before = await used();
  // The end of a session makes V8 forget its ids.
  for (const session of holders.map(clear)) session.disconnect();
  fs.writeSync(1, `${before - await used()}\n`);
  process.exit(0);
}

if (name) main();
else console.log(Object.keys(programs).join('\n'));
