import { expect, it } from 'vitest';
import { eventSchema } from '../../shared/core/kube/event.js';
import { decodeEvents } from '../../shared/server/decode.js';

it("dates a Kubernetes Event's last repeat by the latest of its times", () => {
  const [early, late] = ['2026-01-01T00:00:00Z', '2026-01-01T00:05:00Z'];
  const lastOf = (times) => eventSchema.parse({ metadata: {}, ...times }).last;
  expect(lastOf({ lastTimestamp: late, series: { lastObservedTime: early } })).toBe(Date.parse(late));
  expect(lastOf({ lastTimestamp: early, series: { lastObservedTime: late } })).toBe(Date.parse(late));
  expect(lastOf({ firstTimestamp: early })).toBeUndefined();
});

it("takes a CloudEvent's source if it is a URI reference, and otherwise names it", () => {
  const decode = (source) =>
    decodeEvents({ headers: { 'ce-specversion': '1.0', 'ce-id': '1', 'ce-type': 't', 'ce-source': source }, body: '' });
  for (const source of ['/a%20b', '/caf%C3%A9', 'https://[fd00::1]:443'])
    expect(decode(source)).toMatchObject([{ type: 't' }]);
  expect(() => decode('no such thing')).toThrow('source must match format');
});
