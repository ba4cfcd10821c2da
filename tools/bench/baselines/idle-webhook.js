// A webhook that allows every pod, on bare node:https. Given a patch as JSON, it answers with that to pods without limits.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';

const [certificate, key, patch] = process.argv.slice(2);
const change = patch && { patchType: 'JSONPatch', patch: Buffer.from(patch).toString('base64') };

const server = createServer({ cert: readFileSync(certificate), key: readFileSync(key) }, (request, response) => {
  let body = '';
  request.setEncoding('utf8').on('data', (chunk) => (body += chunk));
  request.on('end', () => {
    const {
      apiVersion,
      kind,
      request: { uid, object },
    } = JSON.parse(body);
    const answer = { uid, allowed: true, ...(!object.spec.containers[0].resources.limits && change) };
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ apiVersion, kind, response: answer }));
  });
}).listen(0, '127.0.0.1', () => console.log(JSON.stringify({ port: server.address().port })));
