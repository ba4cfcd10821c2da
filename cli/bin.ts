#!/usr/bin/env node
// A bare "headroom serve" is how a function starts from zero, and needs none of the command line.
await (process.argv.length === 3 && process.argv[2] === 'serve'
  ? import('../functions/server.js')
  : import('./main.js'));
