import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startPrometheus, startVictoriaMetrics } from '../../tools/metrics-stores.js';
import { headroom } from '../support/cli.js';
import { dataPath } from '../support/data.js';

const DAY = 86_400;
const NOW = Math.floor(Date.now() / 1000);
const [FIRST, SECOND, BY_KERNEL] = [NOW - 7 * DAY, NOW - 7 * DAY + 1800, NOW - 5 * DAY];
const iso = (seconds) => new Date(seconds * 1000).toISOString().replace('.000', '');
/** Scraped each minute, for some hours. */
const series = (name, labels, from, hours, valueAt) =>
  Array.from({ length: hours * 60 }, (_, minute) => from + 60 * (minute + 1)).map(
    (time) => `${name}{${labels}} ${valueAt(time)} ${time}`,
  );
const own = (labels, ...rest) => series('headroom_last_kill_timestamp_seconds', labels, ...rest);
const ended = (what, more, value) =>
  series(
    `kube_pod_container_status_last_terminated_${what}`,
    `namespace="sys",pod="dns-5d8f7c6b9d-x2k4q",container="app"${more}`,
    BY_KERNEL,
    2,
    () => value,
  );
const SAMPLES = [
  ...['a', 'b'].flatMap((replica) =>
    own(`namespace="sys",workload="DaemonSet/cni",by="talos",pod="${replica}"`, FIRST, 24, (time) =>
      time > SECOND ? SECOND : FIRST,
    ),
  ),
  ...own(
    'namespace="headroom",exported_namespace="sys",workload="Deployment/dns",by="kernel"',
    BY_KERNEL,
    2,
    () => BY_KERNEL,
  ),
  ...ended('reason', ',reason="OOMKilled"', 1),
  ...ended('timestamp', '', BY_KERNEL),
];

describe.each([
  ['Prometheus', startPrometheus],
  ['VictoriaMetrics', startVictoriaMetrics],
])('%s', (_, start) => {
  let store;
  beforeAll(async () => (store = await start(SAMPLES)));
  afterAll(() => store.stop());
  const kills = (...args) =>
    headroom(['kills', '-f', dataPath('nodes/node.json'), '--prometheus', store.url, '-o', 'json', ...args]);

  it('still lists each kill a week later, and once, however many report it', async () => {
    const cni = { namespace: 'sys', workload: { kind: 'DaemonSet', name: 'cni' }, by: 'talos' };
    const result = await kills();
    expect([result.code, result.json()]).toMatchObject([
      0,
      {
        kills: [
          { ...cni, time: iso(FIRST) },
          { ...cni, time: iso(SECOND) },
          { time: iso(BY_KERNEL), namespace: 'sys', pod: 'dns-5d8f7c6b9d-x2k4q', by: 'kernel', cause: 'unknown' },
        ],
        gaps: [],
      },
    ]);
  });

  it("says where it lacks a victim's earlier use", async () => {
    expect((await kills('-f', dataPath('cases/node-ran-out-under-default.yaml'))).json().gaps).toEqual([
      { message: expect.stringContaining('the history has no container_memory_working_set_bytes') },
    ]);
  });

  it('says where the history could not have shown a kill', async () => {
    expect((await kills('--since', '2d')).json()).toMatchObject({
      kills: [],
      gaps: expect.arrayContaining([{ message: expect.stringContaining("neither Headroom's metrics") }]),
    });
  });
});
