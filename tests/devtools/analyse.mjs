// Loads a snapshot into DevTools' engine, and prints what the engine makes of it as JSON.
// Usage: node analyse.mjs ENGINE summary|nodes|edges FILE, or node analyse.mjs ENGINE diff OLD NEW
import {createReadStream} from 'node:fs';
import {pathToFileURL} from 'node:url';

// The engine uses this, and Debian 12's node 18 lacks it.
Array.prototype.toSorted ??= function (compare) { return [...this].sort(compare); };

Promise.withResolvers ??= () => {
  const result = {};
  result.promise = new Promise((resolve, reject) => Object.assign(result, {resolve, reject}));
  return result;
};

const [engine, mode, ...files] = process.argv.slice(2);
const {HeapSnapshotLoader, SecondaryInitManager} = await import(pathToFileURL(engine));

const warnings = [];
console.warn = text => warnings.push(String(text));

async function load(file) {
  const loader = new HeapSnapshotLoader({
    sendEvent: (name, text) => name === 'BrokenSnapshot' && warnings.push(String(text)),
  });
  for await (const chunk of createReadStream(file, {encoding: 'utf8', highWaterMark: 1 << 20})) {
    loader.write(chunk);
  }
  loader.close();
  await loader.parsingComplete;
  const {port1, port2} = new MessageChannel();
  new SecondaryInitManager(port2);
  const snapshot = await loader.buildSnapshot(port1);
  port1.close();
  return snapshot;
}

function summary(snapshot) {
  const rows = Object.entries(snapshot.getAggregatesByClassKey(false, 'allObjects'));
  return {
    nodes: snapshot.nodeCount,
    edges: snapshot.containmentEdges.length / snapshot.edgeFieldsCount,
    total_size: snapshot.totalSize,
    classes: rows.map(([key, row]) => ({
      key,
      name: row.name,
      count: row.count,
      shallow_size: row.self,
      retained_size: row.maxRet,
      distance: row.distance,
    })),
    warnings,
  };
}

function column(snapshot, read) {
  const node = snapshot.rootNode();
  return Array.from({length: snapshot.nodeCount}, (_, ordinal) => {
    node.nodeIndex = ordinal * snapshot.nodeFieldCount;
    return read(node);
  });
}

function nodes(snapshot) {
  return {
    ...summary(snapshot),
    ids: column(snapshot, node => node.id()),
    self_sizes: column(snapshot, node => node.selfSize()),
    dominators: Array.from(snapshot.dominatorsTree),
    retained_sizes: Array.from(snapshot.retainedSizes),
    distances: Array.from(snapshot.nodeDistances),
  };
}

function edgesOf(node) {
  const found = [];
  for (const each = node.edges(); each.hasNext(); each.next()) {
    found.push([each.edge.type(), each.edge.name(), each.edge.node().ordinal()]);
  }
  return found;
}

function edges(snapshot) {
  return {
    ...nodes(snapshot),
    types: column(snapshot, node => node.type()),
    names: column(snapshot, node => node.rawName()),
    class_names: column(snapshot, node => node.className()),
    references: column(snapshot, edgesOf),
  };
}

function diff(older, newer) {
  const rows = newer.calculateSnapshotDiff(1, older.aggregatesForDiff(newer.interfaceDefinitions()));
  return Object.entries(rows).map(([key, row]) => ({
    key,
    name: row.name,
    added_count: row.addedCount,
    removed_count: row.removedCount,
    added_size: row.addedSize,
    removed_size: row.removedSize,
  }));
}

const snapshots = [];
for (const file of files) {
  snapshots.push(await load(file));
}
console.log(JSON.stringify({summary, nodes, edges, diff}[mode](...snapshots)));
