import { InputError } from '../core/base/errors.js';

const MATCHER = /\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^,"'{}\s]+))\s*(?:,|$)/gy;

/** Label matchers, each written anew so that none can hold more than a name and a value. */
export function parseMatchers(selector: string): string[] {
  const text = selector.trim().replace(/^\{(.*)\}$/s, '$1');
  const found = [...text.matchAll(MATCHER)];
  if (found.map(([whole]) => whole).join('') !== text)
    throw new InputError('--prometheus-selector takes label matchers, such as cluster="production",region=~"eu-.*"');
  return found.map(
    ([, name, operator, escaped, single, bare]) =>
      `${name}${operator}${JSON.stringify(escaped?.replace(/\\(["\\])/g, '$1') ?? single ?? bare)}`,
  );
}

/** Matches exactly these values. */
export function oneOf(label: string, values: readonly string[]): string {
  const literals = values.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return `${label}=~${JSON.stringify(literals.join('|'))}`;
}
