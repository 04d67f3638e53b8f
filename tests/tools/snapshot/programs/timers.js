// The leak: a connection's heartbeat is not cleared when it closes.
class Connection {
  constructor(id) {
    this.backlog = new Array(120).fill(id);
    this.isOpen = true;
  }
}

exports.serve = request => {
  const connection = new Connection(request);
  setInterval(function heartbeat() {
    if (connection.isOpen) connection.backlog.pop();
  }, 3600e3);
  connection.isOpen = false;
};
