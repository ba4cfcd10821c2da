import { CPUS, MEMORY_MI } from '../../tools/node-lab/guest.js';
import { IMAGE } from '../../tools/node-lab/image.js';
import { NODE } from '../../tools/node-lab/lab.js';
import { headroom } from '../support/cli.js';

export const RESERVE = ['reserve', '--memory', `${MEMORY_MI}Mi`, '--cpu', `${CPUS}`];
export const SLOWLY = { timeout: 180_000, interval: 500 };

export function labCommands(labOf) {
  async function run(...args) {
    const result = await headroom(args, { env: labOf() && { KUBECONFIG: labOf().plane.kubeconfig } });
    if (result.code !== 0)
      throw new Error(`headroom ${args.join(' ')}: ${result.code}\n${result.stdout}${result.stderr}`);
    return result;
  }
  return {
    run,
    get: (path) => labOf().plane.admin.must('GET', `/api/v1/${path}`),
    apply: (...objects) => labOf().plane.admin.apply(...objects),
    audit: async (...args) => (await run('audit', '--fail-on', 'never', '-o', 'json', ...args)).json(),
  };
}

export function onNode(spec) {
  const withImage = (containers) => containers?.map((each) => ({ ...each, image: IMAGE, imagePullPolicy: 'Never' }));
  return {
    ...spec,
    containers: withImage(spec.containers),
    initContainers: withImage(spec.initContainers),
    nodeName: NODE,
    hostNetwork: true,
    terminationGracePeriodSeconds: 1,
  };
}

/** A command that takes these amounts of memory, half a minute apart: dd keeps its block for as long as nobody reads it. */
export const holding = (...sizes) => [
  '/busybox',
  'sh',
  '-c',
  `/sleep 2; ${sizes.map((size) => `/busybox dd if=/dev/zero bs=${size} count=1 | /sleep 86400`).join(' & /sleep 30; ')}`,
];
