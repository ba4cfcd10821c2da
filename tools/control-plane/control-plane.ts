import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loopbackCertificate } from '../certificate.js';
import { Background, freePorts } from '../processes.js';
import { type Access, AdminClient } from './admin-client.js';
import type { Binaries } from './binaries.js';
import { Egress } from './egress.js';

export interface ControlPlaneOptions {
  /** Also run the workload controllers, so that pods get created. There is no kubelet, so none ever runs. */
  readonly controllers?: boolean;
  /** Others to run with them. */
  readonly moreControllers?: readonly string[];
  readonly scheduler?: boolean;
  readonly etcdFlags?: readonly string[];
  readonly apiServerFlags?: readonly string[];
}

const CONTROLLERS = ['deployment', 'replicaset', 'statefulset', 'daemonset', 'job', 'garbagecollector', 'disruption'];

/** A real etcd and kube-apiserver on free loopback ports, with RBAC on. */
export class ControlPlane {
  readonly admin: AdminClient;
  /** A kubeconfig file with full rights. */
  readonly kubeconfig: string;
  readonly egress: Egress;
  private apiServer: Background | undefined;
  private readonly others: Background[] = [];

  private constructor(
    readonly folder: string,
    readonly access: Access,
    /** The URL of its etcd. */
    readonly etcd: string,
    private readonly launchApiServer: (egress: Egress) => Background,
  ) {
    this.egress = new Egress(folder);
    this.admin = new AdminClient(access);
    this.kubeconfig = this.writeKubeconfig({ token: access.token });
  }

  static async start(binaries: Binaries, options: ControlPlaneOptions = {}): Promise<ControlPlane> {
    const folder = mkdtempSync(join(tmpdir(), 'headroom-'));
    const write = (name: string, content: string | Buffer): string => {
      writeFileSync(join(folder, name), content);
      return join(folder, name);
    };
    const [apiPort, clientPort, peerPort] = await freePorts(3);
    const [etcd, peer] = [`http://127.0.0.1:${clientPort}`, `http://127.0.0.1:${peerPort}`];
    const { cert, key } = await loopbackCertificate();
    const token = randomUUID();
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const signingKey = write('signing.key', privateKey.export({ type: 'sec1', format: 'pem' }));
    const flags = [
      `--etcd-servers=${etcd}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--secure-port=${apiPort}`,
      `--tls-cert-file=${write('server.crt', cert)}`,
      `--tls-private-key-file=${write('server.key', key)}`,
      `--token-auth-file=${write('tokens.csv', `${token},admin,admin,system:masters\n`)}`,
      '--authorization-mode=RBAC',
      '--allow-privileged',
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${signingKey}`,
      `--service-account-signing-key-file=${signingKey}`,
      '--service-cluster-ip-range=10.0.0.0/24',
      // No controller makes each namespace's default account, which this plugin would wait for.
      '--disable-admission-plugins=ServiceAccount',
      ...(options.apiServerFlags ?? []),
    ];
    const plane = new ControlPlane(
      folder,
      { server: `https://127.0.0.1:${apiPort}`, ca: cert, token },
      etcd,
      ({ apiServerFlag }) => new Background(binaries['kube-apiserver'], [...flags, apiServerFlag]),
    );
    try {
      const store = new Background(binaries.etcd, [
        `--data-dir=${join(folder, 'etcd')}`,
        `--listen-client-urls=${etcd}`,
        `--advertise-client-urls=${etcd}`,
        `--listen-peer-urls=${peer}`,
        `--initial-advertise-peer-urls=${peer}`,
        `--initial-cluster=default=${peer}`,
        ...(options.etcdFlags ?? []),
      ]);
      plane.others.push(store);
      await store.until('etcd', () =>
        fetch(`${etcd}/health`).then(
          ({ ok }) => ok,
          () => false,
        ),
      );
      await plane.startApiServer();
      const client = [`--kubeconfig=${plane.kubeconfig}`, '--secure-port=0', '--leader-elect=false'];
      if (options.controllers)
        plane.others.push(
          new Background(binaries['kube-controller-manager'], [
            ...client,
            `--controllers=${[...CONTROLLERS, ...(options.moreControllers ?? [])].join()}`,
          ]),
        );
      if (options.scheduler) plane.others.push(new Background(binaries['kube-scheduler'], client));
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  /** Writes a kubeconfig with this `user` entry, for this server or another in front of it. */
  writeKubeconfig(user: object, server = this.access.server): string {
    const file = join(this.folder, `kubeconfig-${randomUUID()}`);
    const cluster = { server, 'certificate-authority-data': Buffer.from(this.access.ca).toString('base64') };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'local', cluster }],
      users: [{ name: 'local', user }],
      contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
      'current-context': 'local',
    };
    writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
    return file;
  }

  async startApiServer(): Promise<void> {
    this.apiServer = this.launchApiServer(this.egress);
    const answers = (path: string): Promise<boolean> =>
      this.admin.send('GET', path).then(
        ({ status }) => status === 200,
        () => false,
      );
    await this.apiServer.until(
      'kube-apiserver',
      async () => (await answers('/readyz')) && answers('/api/v1/namespaces/kube-system'),
    );
  }

  async killApiServer(): Promise<void> {
    await this.apiServer?.stop();
  }

  async stop(): Promise<void> {
    this.admin.close();
    await Promise.all([this.killApiServer(), ...this.others.map((each) => each.stop())]);
    this.egress.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
