import { createReadStream } from 'node:fs';
import { InputError, messageOf } from '../../shared/core/base/errors.js';
import { type TalosLog, TalosLogReader } from '../../shared/core/kills/talos-log.js';
import { decoderFor } from '../../shared/core/base/text.js';

/** As a stream, since a log can be far larger than what is kept of it. `-` is stdin. */
export async function readTalosLog(path: string): Promise<TalosLog> {
  const reader = new TalosLogReader(path === '-' ? 'stdin' : path);
  const chunks: AsyncIterable<Buffer> = path === '-' ? process.stdin : createReadStream(path);
  let decoder: ReturnType<typeof decoderFor> | undefined;
  try {
    for await (const chunk of chunks) reader.push((decoder ??= decoderFor(chunk)).decode(chunk, { stream: true }));
  } catch (error) {
    throw new InputError(`cannot read the log ${path} (${messageOf(error)}); name a file, or - for stdin`);
  }
  return reader.end();
}
