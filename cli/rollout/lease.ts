import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import * as z from 'zod';
import { hasCode } from '../../shared/cluster/api-error.js';
import type { Cluster, KubeObject } from '../../shared/cluster/cluster.js';
import { parseObject } from '../../shared/cluster/read.js';
import { tell } from '../output/terminal.js';

export const LEASE = { namespace: 'kube-system', name: 'headroom-rollout' };
const LAPSES_AFTER_SECONDS = 15;
const RENEW_MS = 2000;
const POLL_MS = 500;

const holderSchema = z
  .object({ spec: z.object({ holderIdentity: z.string().optional() }).optional() })
  .transform(({ spec }) => spec?.holderIdentity);
const holderOf = (lease: KubeObject | undefined): string | undefined =>
  lease && parseObject('Lease', holderSchema, lease);

/** Says which run has the cluster. Two runs would each count on a pod that the other is taking away. */
export class Lease {
  private readonly holder = `${hostname()}_${process.pid}_${randomUUID().slice(0, 8)}`;
  private readonly inTurn = pLimit(1);
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly cluster: Cluster) {}

  /** Clocks differ, so another's lease has lapsed only once it was seen to stand still for its whole duration. */
  async acquire(): Promise<void> {
    const seen = await this.cluster.get('Lease', LEASE);
    let lease = seen;
    if (holderOf(seen)) tell(`Checking whether the rollout ${holderOf(seen)} still runs.`);
    for (const end = performance.now() + LAPSES_AFTER_SECONDS * 1000; holderOf(lease) && performance.now() < end;) {
      await sleep(POLL_MS);
      lease = await this.cluster.get('Lease', LEASE);
      if (holderOf(lease) && lease?.metadata.resourceVersion !== seen?.metadata.resourceVersion) throw busy(lease);
    }
    await this.write(lease).catch(async (error: unknown) => {
      throw hasCode(error, 409) ? busy(await this.cluster.get('Lease', LEASE)) : error;
    });
    // A failure here may be a CNI's pod being replaced. It is the renewal before the next write that must succeed.
    this.timer = setInterval(() => void (this.inTurn.activeCount || this.renew().catch(() => undefined)), RENEW_MS);
  }

  /** Throws if another run has had the cluster in the meantime. */
  renew(): Promise<void> {
    return this.inTurn(async () => {
      const lease = await this.cluster.get('Lease', LEASE);
      if (holderOf(lease) !== this.holder)
        throw new Error(
          `this run no longer holds the Lease ${LEASE.namespace}/${LEASE.name}, so another may be at work`,
        );
      await this.write(lease);
    });
  }

  /** Never fails, since the lease lapses by itself. */
  async release(): Promise<void> {
    clearInterval(this.timer);
    await this.inTurn(async () => {
      const lease = await this.cluster.get('Lease', LEASE);
      const { uid, resourceVersion } = lease?.metadata ?? {};
      if (holderOf(lease) === this.holder) await this.cluster.delete('Lease', LEASE, { uid, resourceVersion });
    }).catch(() => undefined);
  }

  private async write(current: KubeObject | undefined): Promise<void> {
    const spec = {
      holderIdentity: this.holder,
      leaseDurationSeconds: LAPSES_AFTER_SECONDS,
      // The API wants microseconds.
      renewTime: new Date().toISOString().replace('Z', '000Z'),
    };
    if (current === undefined) await this.cluster.create('Lease', { metadata: LEASE, spec });
    else
      await this.cluster.patch('Lease', LEASE, {
        metadata: { resourceVersion: current.metadata.resourceVersion },
        spec,
      });
  }
}

function busy(lease: KubeObject | undefined): Error {
  return new Error(
    `another rollout is running (${holderOf(lease) ?? 'it has just ended'}), and only one may run at a time. Nothing was changed.`,
  );
}
