import fc from 'fast-check';
import { expect, it } from 'vitest';
import { TalosLogReader } from '../../shared/core/index.js';
import { at, cgroupOf, killLines, oomLine, T0 } from './support.js';

function read(...pieces) {
  const reader = new TalosLogReader('log');
  for (const piece of pieces) reader.push(piece);
  return reader.end();
}

const NOISE = [
  '',
  'n1: kern:    info: [2026-03-01T09:00:00.1Z]: eth0: renamed from tmp1',
  'user: warning: [2026-03-01T09:00:00Z]: [talos] service[etcd](Running): Health check successful',
  '$ talosctl dmesg | grep "Sending SIGKILL to cgroup"',
  'x'.repeat(3000),
];
const trigger = fc.record({
  uid: fc.uuid(),
  seconds: fc.nat(86_400),
  outcome: fc.constantFrom('kill', 'kill', 'unconfirmed', 'empty', 'none', 'silent'),
});
const logs = fc.record({
  nodes: fc.oneof(fc.constant(['']), fc.subarray(['n1', '192.0.2.1', '2001:db8::1', 'user'], { minLength: 1 })),
  triggers: fc.array(fc.array(trigger, { maxLength: 4 }), { minLength: 4, maxLength: 4 }),
  form: fc.constantFrom('dmesg', 'logs'),
  ending: fc.constantFrom('\n', '\r\n'),
  choices: fc.infiniteStream(fc.nat(200)),
});

/** Interleaves the nodes' lines with each other and with noise, and says which kills that holds. */
function write({ nodes, triggers, form, ending, choices }) {
  const all = nodes.flatMap((node, index) => triggers[index].map((each) => ({ ...each, node })));
  const linesOf = ({ node, uid, seconds, outcome }) => {
    const options = { node, form, time: at(seconds) };
    const lines = killLines(cgroupOf(uid), options, outcome === 'empty' ? [] : [7]);
    if (outcome === 'silent') return [lines[0]];
    if (outcome === 'none') return [lines[0], oomLine('no eligible cgroup to kill', { ranked: 3 }, options)];
    return outcome === 'unconfirmed' ? lines.slice(0, 2) : lines;
  };
  const queues = [...nodes.map((node) => all.filter((each) => each.node === node).flatMap(linesOf)), [...NOISE]];
  let text = '';
  for (let open = queues; (open = open.filter(({ length }) => length > 0)).length > 0;)
    text += open[choices.next().value % open.length].shift() + ending;
  const kills = all
    .filter(({ outcome }) => outcome === 'kill' || outcome === 'unconfirmed')
    .map(({ node, uid, seconds }) => ({ node, cgroup: cgroupOf(uid), time: T0 + seconds * 1000 }));
  return { text, kills, idle: all.length - kills.length };
}
const keysOf = (kills) => kills.map(({ node, cgroup, time }) => `${node} ${cgroup} ${time}`).sort();

it('finds exactly the kills of a log, however it is mixed and wherever its pieces end', () => {
  fc.assert(
    fc.property(logs, (log) => {
      const { text, kills, idle } = write(log);
      const pieces = [];
      for (let start = 0; start < text.length;) pieces.push(text.slice(start, (start += 1 + log.choices.next().value)));
      const result = read(...pieces);
      expect(keysOf(result.kills)).toEqual(keysOf(kills));
      expect(result).toMatchObject({ triggersWithoutVictim: idle, gaps: [] });
    }),
    { numRuns: 200 },
  );
});

it('never invents a kill, or gets one wrong, where a log is cut off', () => {
  const text = [
    ...killLines(cgroupOf('a-1'), { node: '192.0.2.1' }, []),
    ...killLines(cgroupOf('b-2'), { node: '192.0.2.1' }),
  ].join('\n');
  const cgroupsIn = (part) => read(part).kills.map(({ cgroup }) => cgroup);
  const [emptyEnds, secondBegins] = [text.indexOf('[]') + 2, text.lastIndexOf('Sending')];
  const secondEnds = text.indexOf('podb-2"') + 7;
  for (let cut = 0; cut < text.length; cut++) {
    expect(cgroupsIn(text.slice(cut))).toEqual(cut <= secondBegins ? [cgroupOf('b-2')] : []);
    if (cut >= emptyEnds) expect(cgroupsIn(text.slice(0, cut))).toEqual(cut >= secondEnds ? [cgroupOf('b-2')] : []);
  }
});

it('says that a victim is cut off, also where another log follows on the same line', () => {
  const [, line] = killLines(cgroupOf('a-1'));
  for (const text of [line.slice(0, -5), line.slice(0, -5) + NOISE[2] + ' {"a": 1}'])
    expect(read(text)).toMatchObject({
      kills: [],
      gaps: [{ file: 'log', message: expect.stringContaining('cut off') }],
    });
});

it('reads a log that was copied from a web page', () => {
  const text = killLines(cgroupOf('a-1'), { node: 'n1' }).join('\n');
  expect(read(text.replaceAll(' ', '\u00a0')).kills).toEqual([{ node: 'n1', cgroup: cgroupOf('a-1'), time: T0 }]);
});

it('reads a line that a log shipper has wrapped in JSON', () => {
  const wrap = (line) => JSON.stringify({ msg: line.replace(/^.*\[talos/, '[talos'), 'talos-time': at(5) });
  const lines = [...killLines(cgroupOf('a-1'), {}, []), ...killLines(cgroupOf('b-2'))].map(wrap);
  expect(read(lines.join('\n')).kills).toEqual([{ node: '', cgroup: cgroupOf('b-2'), time: T0 + 5000 }]);
});

it.each([
  ['', false],
  [NOISE[1], false],
  [NOISE[2], true],
  [`${at(0)} INFO updated {"component": "controller-runtime", "controller": "network.LinkSpecController"}`, true],
])('knows whether %j comes from Talos', (text, hasTalosLines) => {
  expect(read(text)).toMatchObject({ hasTalosLines, gaps: hasTalosLines ? [] : [{ file: 'log' }] });
});
