import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

/**
 * Takes the API server's connections to Services and kubelets. Without it, the API server would dial their addresses on
 * the host's network.
 */
export class Egress {
  /** From an address and port in the cluster to a port on loopback. Any other connection is refused. */
  readonly routes = new Map<string | undefined, number>();
  readonly apiServerFlag: string;
  private readonly server = createServer().unref();

  constructor(folder: string) {
    const [udsName, file] = [join(folder, 'egress.sock'), join(folder, 'egress.json')];
    this.server.listen(udsName).on('connect', ({ url }, client) => {
      const port = this.routes.get(url);
      if (port === undefined) return void client.destroy();
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(client, connect(port, '127.0.0.1'), client, () => undefined);
    });
    const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName } } };
    const configuration = {
      apiVersion: 'apiserver.k8s.io/v1beta1',
      kind: 'EgressSelectorConfiguration',
      egressSelections: [{ name: 'cluster', connection }],
    };
    writeFileSync(file, JSON.stringify(configuration));
    this.apiServerFlag = `--egress-selector-config-file=${file}`;
  }

  close(): void {
    this.server.close();
  }
}
