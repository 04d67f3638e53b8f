// A web server that answers its own requests, and then takes a heap snapshot.
// Usage: node server.js SNAPSHOT
const http = require('http');
const v8 = require('v8');

class Visit {
  constructor(request) {
    this.url = request.url;
    this.headers = {...request.headers};
    this.timings = new Array(500).fill(0);
  }
}

const openVisits = new Set();

const server = http.createServer((request, response) => {
  const visit = new Visit(request);
  openVisits.add(visit);
  if (request.url.startsWith('/missing')) {
    response.writeHead(404).end();
    return; // The leak: this way out forgets to delete the visit.
  }
  response.end('hello');
  openVisits.delete(visit);
});

function get(path) {
  const {address: host, port} = server.address();
  return new Promise((resolve, reject) => {
    http.get({host, port, path}, response => response.resume().on('end', resolve))
        .on('error', reject);
  });
}

server.listen(0, '127.0.0.1', async () => {
  for (let number = 0; number < 2000; number++)
    await get(number % 2 ? `/page/${number}` : `/missing/${number}`);
  v8.writeHeapSnapshot(process.argv[2]);
  process.exit(0);
});
