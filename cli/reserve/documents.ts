import * as z from 'zod';
import type { Document } from '../../shared/files/document.js';
import { unpackLists } from '../../shared/files/lists.js';
import { readAllDocuments } from '../../shared/files/read-files.js';

const kindSchema = z.object({ kind: z.string() });

/** The documents of some files, with each List and each array replaced by its items. */
export async function readItems(paths: readonly string[]): Promise<Document[]> {
  return (await readAllDocuments(paths)).flatMap(unpackLists);
}

export function kindOf({ value }: Document): string | undefined {
  return kindSchema.safeParse(value).data?.kind;
}
