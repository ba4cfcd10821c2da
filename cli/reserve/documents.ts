import * as z from 'zod';
import type { Document } from '../../shared/files/document.js';
import { readAllDocuments } from '../../shared/files/read-files.js';

const listSchema = z.object({ kind: z.string().endsWith('List'), items: z.array(z.unknown()) });
const kindSchema = z.object({ kind: z.string() });

/** The documents of some files, with each List and each array replaced by its items. */
export async function readItems(paths: readonly string[]): Promise<Document[]> {
  return (await readAllDocuments(paths)).flatMap((document) => {
    const list = listSchema.safeParse(document.value).data;
    const items = list?.items ?? z.array(z.unknown()).safeParse(document.value).data;
    if (items === undefined) return [document];
    return items.map((value, index): Document => ({
      file: document.file,
      value,
      lineOf: (path = []) => document.lineOf([...(list ? ['items'] : []), index, ...path]),
    }));
  });
}

export function kindOf({ value }: Document): string | undefined {
  return kindSchema.safeParse(value).data?.kind;
}
