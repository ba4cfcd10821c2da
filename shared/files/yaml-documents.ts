import { isRecord } from '../core/json.js';
import { lineFinder, type Path, type Reading } from './document.js';
import { readSource, type YamlResult } from './yaml-source.js';

/** Reads YAML as kubectl does, which first cuts the text at its `---` lines: a fault ends with its document. */
export function readYamlDocuments(text: string, file: string): Reading {
  const lineAt = lineFinder(text);
  const reading: Reading = { documents: [], problems: [] };
  for (const { start, source } of cutAt(text, /^---(?=\s|$)/gm)) {
    if (/^%YAML\b/m.test(source) && !/^[^%#\s]/m.test(source)) continue;
    for (const result of readListByItem(source) ?? readSource(source)) {
      if ('problem' in result) {
        reading.problems.push({ file, line: lineAt(start + result.offset), message: result.problem });
      } else if (result.value !== null) {
        const lineOf = (path: Path = []): number => lineAt(start + result.offsetOf(path));
        reading.documents.push({ file, value: result.value, lineOf });
      }
    }
  }
  return reading;
}

function cutAt(text: string, pattern: RegExp): { start: number; source: string }[] {
  const starts = [...new Set([0, ...Array.from(text.matchAll(pattern), ({ index }) => index)])];
  return starts.map((start, index) => ({ start, source: text.slice(start, starts[index + 1]) }));
}

/**
 * `kubectl get -o yaml` prints a whole cluster as one document, whose tree would not fit in memory. Undefined where
 * the text is not laid out like that, or an item cannot be read by itself.
 */
function readListByItem(source: string): YamlResult[] | undefined {
  const heading = /^items:\n(?=- )/m.exec(source);
  if (heading === null) return undefined;
  const from = heading.index + heading[0].length;
  const length = source.slice(from).search(/^(?!- |[ #\n])/m);
  const to = length < 0 ? source.length : from + length;
  // Blanks stand in for the items, so that offsets stay as they are.
  const [frame, ...others] = readSource(`${source.slice(0, from)}${' '.repeat(to - from - 1)}\n${source.slice(to)}`);
  if (frame === undefined || 'problem' in frame || others.length > 0) return undefined;
  if (!isRecord(frame.value) || frame.value.items !== null) return undefined;

  const items: { value: unknown; offsetOf(path: Path): number }[] = [];
  for (const { start, source: entry } of cutAt(source.slice(from, to), /^- /gm)) {
    // Without its dash an item is a document of its own.
    const [item] = readSource(` ${entry.slice(1)}`);
    if (item === undefined || 'problem' in item) return undefined;
    items.push({ value: item.value, offsetOf: (path) => from + start + item.offsetOf(path) });
  }
  const offsetOf = (path: Path): number =>
    (path[0] === 'items' ? items[Number(path[1])]?.offsetOf(path.slice(2)) : undefined) ?? frame.offsetOf(path);
  return [{ value: { ...frame.value, items: items.map(({ value }) => value) }, offsetOf }];
}
