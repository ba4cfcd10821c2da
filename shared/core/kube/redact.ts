import { isRecord } from '../base/json.js';
import { heapSettingsIn } from './heap.js';

/** Kubernetes's `env`, and its like in custom resources and in a chart's values. */
const VARIABLES = /(^env|_env|Env)(s|ironment)?(?!From)([A-Z_]|$)/;
/** A text that holds a manifest, values or a patch, with variables. */
const EMBEDDED = /env(s|ironment(_?var\w*)?|_?var\w*)?\\?"? ?:|\/env\//i;

/** A copy without the values of variables, but for the words that size a heap. */
export function withoutVariables(value: unknown, key = ''): unknown {
  if (VARIABLES.test(key)) return redacted(value);
  if (typeof value === 'string') return key !== 'message' && /[\n{]/.test(value) && EMBEDDED.test(value) ? '' : value;
  if (Array.isArray(value)) return value.map((each) => withoutVariables(each));
  if (!isRecord(value) || key === 'labels' || key === 'matchLabels') return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withoutVariables(each, name)]));
}

function redacted(variables: unknown): unknown {
  if (isRecord(variables))
    return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, heapWordsIn(value, name)]));
  if (!Array.isArray(variables)) return typeof variables === 'string' ? heapWordsIn(variables, '') : variables;
  return variables.map((each: unknown) => {
    if (!isRecord(each)) return heapWordsIn(each, '');
    return 'value' in each ? { ...each, value: heapWordsIn(each.value, String(each.name)) } : each;
  });
}

function heapWordsIn(value: unknown, variable: string): string {
  const words = typeof value === 'string' ? value.split(/[\s"',;]+/) : [];
  return words.filter((word) => heapSettingsIn(word, variable).length > 0).join(' ');
}
