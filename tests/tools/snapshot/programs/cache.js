// The leak: sessions are stored by token, and nothing expires them.
const crypto = require('crypto');

class Session {
  constructor(user) {
    this.user = user;
    this.profile = crypto.randomBytes(400).toString('hex');
    this.roles = ['reader'];
  }
}

const sessionsByToken = new Map();

exports.serve = request => {
  const token = crypto.randomUUID();
  sessionsByToken.set(token, new Session(`user-${request % 10}`));
  return sessionsByToken.get(token).roles.length;
};
