// Knative's own Node runtime, with an empty handler.
import { Server } from 'node:net';
import runtime from 'faas-js-runtime';

// It has no option for the address, and a benchmark must not listen beyond loopback.
const { listen } = Server.prototype;
Server.prototype.listen = function (options, ...rest) {
  return listen.call(this, { ...options, host: '127.0.0.1' }, ...rest);
};

const server = await runtime.start(() => undefined, { port: Number(process.env.PORT), logLevel: 'error' });
console.log(JSON.stringify({ port: server.address().port }));
