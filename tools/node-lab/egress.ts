import { writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { KUBELET_ADDRESS } from './guest.js';

/**
 * Leads the API server's connections to the kubelet's forwarded port, and refuses any other. Without it, the API
 * server would dial the guest's address on the host's network.
 */
export function startEgress(kubeletPort: number, folder: string): { server: Server; apiServerFlag: string } {
  const [udsName, file] = [join(folder, 'egress.sock'), join(folder, 'egress.json')];
  const server = createServer().listen(udsName);
  server.on('connect', ({ url }, client) => {
    if (url !== KUBELET_ADDRESS) return void client.destroy();
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(kubeletPort, '127.0.0.1'), client, () => undefined);
  });
  const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName } } };
  const configuration = {
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: [{ name: 'cluster', connection }],
  };
  writeFileSync(file, JSON.stringify(configuration));
  return { server, apiServerFlag: `--egress-selector-config-file=${file}` };
}
