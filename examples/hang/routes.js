// A server that gets stuck on its first request: two redirects lead to each other.
const http = require('http');

const redirects = new Map([['/shop', '/store'], ['/store', '/shop']]);

function resolvePath(path) {
  while (redirects.has(path)) path = redirects.get(path);
  return path;
}

function handleRequest(request, response) {
  console.log(`got a request for ${request.url}`);
  response.end(`You have reached ${resolvePath(request.url)}\n`);
}

const server = http.createServer(handleRequest).listen(0, '127.0.0.1', () => {
  http.get({ host: '127.0.0.1', port: server.address().port, path: '/shop' });
});
