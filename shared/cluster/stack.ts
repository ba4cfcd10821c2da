import { readFileSync } from 'node:fs';
import { SourceMap, type SourceMapPayload } from 'node:module';

const BUGS = [TypeError, RangeError, ReferenceError, SyntaxError];
const BUNDLED_FRAME = /(file:\/\/\S+\.js):(\d+):(\d+)/g;

/**
 * The stack of a programming error, pointing into the source. Undefined for a failure that its message explains. The
 * maps are read here, and not through --enable-source-maps, which would read them all at every start.
 */
export function stackOfBug(error: unknown): string | undefined {
  if (!(error instanceof Error) || !BUGS.some((kind) => error instanceof kind)) return undefined;
  return error.stack?.replace(BUNDLED_FRAME, (frame, file: string, line: string, column: string) => {
    const origin = mapOf(file)?.findOrigin(Number(line), Number(column));
    if (origin === undefined || !('fileName' in origin)) return frame;
    return `${origin.fileName.replace(/^(\.\.\/)+/, '')}:${origin.lineNumber}:${origin.columnNumber}`;
  });
}

const maps = new Map<string, SourceMap | undefined>();

function mapOf(file: string): SourceMap | undefined {
  if (maps.has(file)) return maps.get(file);
  try {
    maps.set(file, new SourceMap(JSON.parse(readFileSync(new URL(`${file}.map`), 'utf8')) as SourceMapPayload));
  } catch {
    maps.set(file, undefined);
  }
  return maps.get(file);
}
