import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import type { Binaries } from '../control-plane/binaries.js';
import { ControlPlane } from '../control-plane/control-plane.js';
import { freePorts } from '../processes.js';
import { buildDisk } from './disk.js';
import { Guest, KUBELET_ADDRESS } from './guest.js';
import { kubeletFiles } from './kubelet-files.js';
import { locateLabPrograms } from './programs.js';

/** The guest's host name, which init.sh sets. */
export const NODE = 'lab';

const nodeSchema = z.object({
  status: z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })) }),
});

export interface Lab {
  readonly plane: ControlPlane;
  readonly guest: Guest;
  stop(): Promise<void>;
}

/** A control plane with one Ready node. There is no scheduler and no CNI: pods need `nodeName` and `hostNetwork`. */
export async function startLab(binaries: Binaries, kubeletConfig: string): Promise<Lab> {
  const programs = locateLabPrograms();
  const folder = mkdtempSync(join(tmpdir(), 'headroom-lab-'));
  const [kubeletPort = 0] = await freePorts(1);
  let plane: ControlPlane | undefined;
  let guest: Guest | undefined;
  const stop = async (): Promise<void> => {
    await Promise.all([guest?.stop(), plane?.stop()]);
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    const apiServerFlags = [
      '--kubelet-preferred-address-types=InternalIP',
      // No controller would take the not-ready taint off again.
      '--disable-admission-plugins=TaintNodesByCondition',
    ];
    plane = await ControlPlane.start(binaries, { controllers: true, apiServerFlags });
    const { access, admin, egress } = plane;
    egress.routes.set(KUBELET_ADDRESS, kubeletPort);
    const disk = buildDisk(programs, await kubeletFiles(kubeletConfig, access), folder);
    guest = new Guest(programs, { disk, apiPort: Number(new URL(access.server).port), kubeletPort });
    await guest.until('the node to be Ready', async () => {
      const node = nodeSchema.safeParse((await admin.send('GET', `/api/v1/nodes/${NODE}`)).body).data;
      return node?.status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    });
    return { plane, guest, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
