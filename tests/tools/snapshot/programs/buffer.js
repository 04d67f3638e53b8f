// The leak: a log is copied into an ever larger buffer.
let auditLog = Buffer.alloc(0);
let used = 0;

exports.serve = request => {
  if (used + 1000 > auditLog.length) auditLog = Buffer.concat([auditLog], 2 * used + 1000);
  auditLog.write(String(request), used);
  used += 1000;
};
