// The leak: a call stays in the table of pending ones if it is answered with an error.
class Client {
  pendingCalls = {};

  call(id) {
    return new Promise((resolve, reject) => {
      this.pendingCalls[`call-${id}`] = {resolve, reject, body: Buffer.alloc(1000, id)};
    });
  }

  answer(id, error) {
    if (error) return this.pendingCalls[`call-${id}`].reject(error);
    this.pendingCalls[`call-${id}`].resolve();
    delete this.pendingCalls[`call-${id}`];
  }
}

const client = new Client();

exports.serve = request => {
  const answered = client.call(request).catch(() => {});
  client.answer(request, request % 10 ? 'busy' : null);
  return answered;
};
