import { setImmediate as turn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { WorkQueue } from '../../shared/reconcile/work-queue.js';

/** Work is a list of words. A run, and a backoff, lasts until the test ends it. */
function queueOf(workers) {
  const runs = [];
  const backoffs = [];
  const queue = new WorkQueue({
    workers,
    run: (key, work) => new Promise((finish, fail) => runs.push({ title: `${key}:${work.join('+')}`, finish, fail })),
    merge: (waiting, added) => [...waiting, ...added],
    backOff: (result, failures) =>
      result === 'failed' ? new Promise((end) => backoffs.push({ failures, end })) : undefined,
  });
  const started = async () => (await turn(), runs.map(({ title }) => title));
  return { queue, runs, backoffs, started };
}

it('runs a key once at a time, joins what waits, and gives each caller the result of its own run', async () => {
  const { queue, runs, started } = queueOf(4);
  const first = [queue.add('a', ['1']), queue.add('a', ['2'])];
  await turn();
  const later = [queue.add('a', ['3']), queue.add('a', ['4'])];
  expect(await started()).toEqual(['a:1+2']);
  runs[0].finish('one');
  expect(await started()).toEqual(['a:1+2', 'a:3+4']);
  runs[1].finish('two');
  expect(await Promise.all([...first, ...later])).toEqual(['one', 'one', 'two', 'two']);
});

it('keeps to its workers, and leaves half of them free of background work', async () => {
  const { queue, runs, started } = queueOf(4);
  for (const key of 'abcd') void queue.add(key, [], 'background');
  expect(await started()).toEqual(['a:', 'b:']);
  for (const key of 'xdy') void queue.add(key, []);
  expect(await started()).toEqual(['a:', 'b:', 'x:', 'd:']);
  runs[0].finish();
  expect((await started()).at(-1)).toBe('y:');
  runs[1].finish();
  expect((await started()).at(-1)).toBe('c:');
});

it('backs off a key that fails, longer each time, without a worker and never for urgent work', async () => {
  const { queue, runs, backoffs, started } = queueOf(1);
  void queue.add('a', ['1']);
  await turn();
  runs[0].finish('failed');
  void queue.add('a', ['2']);
  void queue.add('b', []);
  expect(await started()).toEqual(['a:1', 'b:']);
  runs[1].finish();
  backoffs[0].end();
  expect((await started()).at(-1)).toBe('a:2');
  runs[2].finish('failed');
  await turn();
  void queue.add('a', ['3'], 'urgent');
  expect((await started()).at(-1)).toBe('a:3');
  runs[3].finish('failed');
  await turn();
  expect(backoffs.map(({ failures }) => failures)).toEqual([0, 1, 2]);
});

it('hands a thrown error to the callers of that run alone', async () => {
  const { queue, runs, started } = queueOf(1);
  const failing = expect(queue.add('a', [])).rejects.toThrow('broken');
  await turn();
  const next = queue.add('a', []);
  runs[0].fail(new Error('broken'));
  await Promise.all([failing, started()]);
  runs[1].finish('fine');
  expect(await next).toBe('fine');
});
