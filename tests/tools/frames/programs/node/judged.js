// The half of tests/tools/frames/judge.py that runs in node.
'use strict';
const fs = require('fs');

function judged() {
  const holder = {};
  const {prepareStackTrace, stackTraceLimit} = Error;
  Error.prepareStackTrace = (_, sites) => sites;
  Error.stackTraceLimit = Infinity;
  Error.captureStackTrace(holder, judged);
  const frames = holder.stack.filter((site) => !site.isAsync()).map((site) => [
    site.getFunctionName() || '<anonymous>', site.getScriptNameOrSourceURL() || null,
    site.getLineNumber()]);
  Object.assign(Error, {prepareStackTrace, stackTraceLimit});
  fs.writeSync(1, JSON.stringify(frames) + '\n');
  if (!fs.readSync(0, Buffer.alloc(1))) process.exit(0);
}

module.exports = judged;
