import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ListDecoder } from '../../shared/cluster/list-decoder.js';

function decode(text, chunkSizes, keepsManagedFields) {
  const decoder = new ListDecoder(keepsManagedFields);
  const items = [];
  for (let bytes = Buffer.from(text), turn = 0; bytes.length > 0; turn++) {
    const size = chunkSizes[turn % chunkSizes.length];
    items.push(...decoder.push(bytes.subarray(0, size)));
    bytes = bytes.subarray(size);
  }
  return { ...JSON.parse(decoder.envelope()), items: items.map((item) => JSON.parse(item)) };
}

const awkward = fc.string({
  unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', ',', 'é', '😀', '"managedFields":['),
});
const item = fc.record({
  metadata: fc.record({ name: awkward, managedFields: fc.array(fc.jsonValue()) }),
  spec: fc.jsonValue(),
  note: awkward,
});

it('gives what JSON.parse gives, however the bytes are cut and the list is laid out', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(item), awkward, sizes, fc.boolean(), (items, token, chunkSizes, isCustom) => {
      const metadata = { continue: token };
      const text = isCustom ? JSON.stringify({ items, metadata }, undefined, 2) : JSON.stringify({ metadata, items });
      expect(decode(text, chunkSizes, true)).toEqual(JSON.parse(text));
    }),
    { numRuns: 500 },
  );
});

it('empties managedFields, and nothing else', () => {
  const object = (managedFields) => ({
    metadata: { managedFields, finalizers: ['a'] },
    spec: { a: { managedFields: [1] } },
  });
  const text = JSON.stringify({ items: [object([{ fieldsV1: { ']': {} } }])] });
  expect(decode(text, [1000], false)).toEqual({ items: [object([])] });
});

it('finds the end of managedFields, whatever its keys and values hold', () => {
  const tricky = fc.oneof(awkward, fc.constantFrom(']},', '],', ']},"spec":{'));
  const fields = fc.array(fc.dictionary(tricky, fc.oneof(tricky, fc.jsonValue())));
  fc.assert(
    fc.property(fc.array(fields), fc.integer({ min: 1, max: 2000 }), (all, chunkSize) => {
      const items = all.map((managedFields) => ({ metadata: { managedFields }, spec: { ports: [1], a: [] } }));
      const decoded = decode(JSON.stringify({ items }), [chunkSize], false).items;
      // It is kept where the edge of a chunk cuts its key.
      for (const [index, each] of decoded.entries())
        expect([[], JSON.parse(JSON.stringify(all[index]))]).toContainEqual(each.metadata.managedFields);
      expect(decoded.map(({ spec }) => spec)).toEqual(items.map(({ spec }) => spec));
    }),
    { numRuns: 500 },
  );
});

it('leaves an envelope that does not parse when the list is cut short', () => {
  expect(() => decode('{"metadata":{},"items":[{"a":1},{"b"', [7], true)).toThrow(SyntaxError);
});
