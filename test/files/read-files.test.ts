import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { InputError } from '../../shared/core/base/errors.js';
import { readAllDocuments, readDocuments, readText } from '../../shared/files/read-files.js';
import { scratchFolder } from '../support/cli.js';

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const TEXT = 'name: café\n---\nsize: 2\n';
const windows = TEXT.replaceAll('\n', '\r\n');

it.each([
  ['CRLF', windows],
  ['a byte-order mark', `\ufeff${TEXT}`],
  ["PowerShell's UTF-16", Buffer.from(`\ufeff${windows}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()],
  ['UTF-16 without a mark', Buffer.from(TEXT, 'utf16le')],
])('reads a file with %s like a clean one', async (_, content) => {
  const documents = await readAllDocuments([join(folderWith({ saved: content }), 'saved')]);
  expect(documents.map((each) => [each.value, each.lineOf()])).toEqual([
    [{ name: 'café' }, 1],
    [{ size: 2 }, 3],
  ]);
});

it('walks a folder in order, once, past hidden and unrelated files and a circle of links', async () => {
  const folder = folderWith({ 'b.YML': 'b: 1', 'a/c.json': '{"c":1}', '.git/d.yaml': 'd: 1', 'README.md': 'e: 1' });
  symlinkSync(folder, join(folder, 'a/up'));
  const { documents, foundInFolders } = await readDocuments([folder, join(folder, 'b.YML')]);
  expect(documents.map(({ value }) => value)).toEqual([{ c: 1 }, { b: 1 }]);
  expect(foundInFolders).toContain(join(folder, 'a/c.json'));
});

it('reports a binary file and reads the others', async () => {
  const folder = folderWith({ 'a.yaml': Buffer.from([31, 139, 8, 0, 0]), 'b.yaml': 'b: 1' });
  expect(await readDocuments([folder])).toMatchObject({
    documents: [{ value: { b: 1 } }],
    problems: [{ file: join(folder, 'a.yaml'), message: 'not a text file; save it as UTF-8' }],
  });
  await expect(readAllDocuments([folder])).rejects.toThrow(InputError);
});

it('names a path that is missing', async () => {
  const path = join(scratchFolder(), 'gone.yaml');
  for (const reading of [() => readDocuments([path]), () => readText(path)])
    await expect(reading()).rejects.toThrow(
      new InputError(`cannot read ${path}: no such file or directory; check the path`),
    );
});

it('refuses more than 256 MiB in all', async () => {
  const folder = folderWith({ 'a.yaml': '', 'b.yaml': '' });
  for (const name of ['a.yaml', 'b.yaml']) truncateSync(join(folder, name), 129 * 2 ** 20);
  await expect(readDocuments([folder])).rejects.toThrow('larger than 256 MiB');
});

it('gives documents or an InputError for any bytes', async () => {
  const path = join(scratchFolder(), 'bytes');
  await fc.assert(
    fc.asyncProperty(fc.uint8Array({ maxLength: 64 }), async (bytes) => {
      writeFileSync(path, bytes);
      const result = await readAllDocuments([path]).catch((error) => error);
      expect(Array.isArray(result) || result instanceof InputError).toBe(true);
    }),
    { numRuns: 300 },
  );
});
