import { randomUUID } from 'node:crypto';
import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Server } from 'node:tls';
import { generate } from 'selfsigned';
import { isStaleWrite } from '../../shared/cluster/api-error.js';
import type { KubeObject } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { parseObject } from '../../shared/cluster/read.js';
import { hostsOf, trusting, webhooksSchema } from '../../shared/core/admit/ca-bundle.js';
import { messageOf } from '../../shared/core/base/errors.js';
import type { Context } from '../../shared/reconcile/context.js';
import type { Pair } from './certificate.js';

const KIND = 'MutatingWebhookConfiguration';
const DAY_MS = 86_400_000;
/** Its key ends with the process, so an expiry would protect nothing. */
const VALID_DAYS = 36_500;
/** Between two writes, so that a controller which keeps resetting the caBundle starts no storm. */
const PAUSE_MS = 1000;

async function selfSigned(hosts: readonly string[]): Promise<Pair> {
  const altNames = hosts.map((host) =>
    isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host },
  );
  const { cert, private: key } = await generate([{ name: 'commonName', value: `headroom-admit-${randomUUID()}` }], {
    keyType: 'ec',
    algorithm: 'sha256',
    // The API server's clock may be behind.
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + VALID_DAYS * DAY_MS),
    extensions: [
      { name: 'basicConstraints', cA: false },
      { name: 'subjectAltName', altNames },
    ],
  });
  return { cert, key };
}

/** A certificate that this process makes for itself, and keeps in the caBundle of its webhook configuration. */
export class OwnCertificate {
  /** Whether the API server would accept it, as far as the watch has told. */
  isTrusted = false;
  private hosts = '';
  private latest: KubeObject | undefined;
  private isPublishing = false;

  private constructor(
    public pair: Pair,
    private readonly name: string,
    private readonly context: Pick<Context, 'cluster' | 'log'>,
  ) {}

  /** The first serves the kubelet's probes until the configuration has said which names it must have. */
  static async create(name: string, context: Pick<Context, 'cluster' | 'log'>): Promise<OwnCertificate> {
    return new OwnCertificate(await selfSigned(['localhost']), name, context);
  }

  keep(server: Server, signal: AbortSignal): Promise<void> {
    const { cluster, log } = this.context;
    const see = (configuration: KubeObject | undefined): void => {
      this.latest = configuration;
      if (configuration === undefined) log.info({}, `waiting for the ${KIND} ${this.name}`);
      if (!this.isPublishing) void this.publish(server, signal);
    };
    return listAndWatch(
      cluster,
      KIND,
      {
        query: { fields: { 'metadata.name': this.name } },
        relistSeconds: 300,
        onSync: ([configuration]) => see(configuration),
        onChange: ({ type, object }) => see(type === 'DELETED' ? undefined : object),
        onError: (error) => log.warn({ kind: KIND }, `${messageOf(error)}; retrying`),
      },
      signal,
    );
  }

  private async publish(server: Server, signal: AbortSignal): Promise<void> {
    this.isPublishing = true;
    for (let seen: KubeObject | undefined, isDone = false; !signal.aborted && (!isDone || seen !== this.latest);) {
      seen = this.latest;
      isDone = await this.isIn(seen, server).catch((error: unknown) => {
        if (!isStaleWrite(error)) this.context.log.warn({ kind: KIND }, `${messageOf(error)}; retrying`);
        return false;
      });
      if (!isDone) await sleep(PAUSE_MS, undefined, { signal }).catch(() => undefined);
    }
    this.isPublishing = false;
  }

  /** True where there is nothing to write. Otherwise it writes, and the watch brings the result. */
  private async isIn(configuration: KubeObject | undefined, server: Server): Promise<boolean> {
    const current = configuration && parseObject(KIND, webhooksSchema, configuration);
    if (configuration === undefined || !current?.length) return true;
    const hosts = hostsOf(current);
    if (hosts.join() !== this.hosts) {
      server.setSecureContext((this.pair = await selfSigned(hosts)));
      this.hosts = hosts.join();
    }
    const webhooks = trusting(current, this.pair.cert);
    this.isTrusted = webhooks === undefined;
    if (webhooks === undefined) return true;
    const metadata = { resourceVersion: configuration.metadata.resourceVersion };
    await this.context.cluster.patch(KIND, { name: this.name }, { metadata, webhooks });
    this.context.log.info({}, `added this replica's certificate to the ${KIND} ${this.name}`);
    return false;
  }
}
