import * as z from 'zod';
import { InputError, quote } from '../base/errors.js';
import { listOf, optional, stringMapSchema } from './objects.js';

export type Labels = Readonly<Record<string, string>>;

export interface Requirement {
  readonly key: string;
  readonly operator: 'in' | 'notin' | 'exists' | 'absent' | '>' | '<';
  readonly values: readonly string[];
}

/** All requirements must hold. */
export type Selector = readonly Requirement[];

const TOKEN = /==|!=|[=!(),<>]|[^\s=!(),<>]+/g;
const SYMBOL = /^[=!(),<>]/;
const LABEL_NAME = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const INTEGER = /^\d{1,19}$/;

/** Kubernetes' label-selector grammar. Throws an InputError that names the offending word. */
export function parseSelector(text: string): Selector {
  const tokens = (text.match(TOKEN) ?? []).reverse();
  const requirements: Requirement[] = [];
  while (tokens.length > 0) {
    if (requirements.length > 0) expectToken(tokens, ',');
    requirements.push(takeRequirement(tokens));
  }
  return requirements;
}

function takeRequirement(tokens: string[]): Requirement {
  if (tokens.at(-1) === '!') {
    tokens.pop();
    return { key: takeKey(tokens), operator: 'absent', values: [] };
  }
  const key = takeKey(tokens);
  if (tokens.length === 0 || tokens.at(-1) === ',') return { key, operator: 'exists', values: [] };
  const operator = tokens.pop();
  switch (operator) {
    case '=':
    case '==':
      return { key, operator: 'in', values: [takeValue(tokens)] };
    case '!=':
      return { key, operator: 'notin', values: [takeValue(tokens)] };
    case 'in':
    case 'notin':
      return { key, operator, values: takeSet(tokens) };
    case '>':
    case '<': {
      const bound = tokens.pop();
      if (bound === undefined || !INTEGER.test(bound)) throw unexpected('a whole number', bound);
      return { key, operator, values: [bound] };
    }
    default:
      throw unexpected('one of =, !=, in, notin, >, <', operator);
  }
}

function takeKey(tokens: string[]): string {
  const key = tokens.pop();
  if (key === undefined || !isLabelKey(key)) throw unexpected('a label key', key);
  return key;
}

function isLabelKey(key: string): boolean {
  const slash = key.indexOf('/');
  if (!LABEL_NAME.test(key.slice(slash + 1))) return false;
  if (slash < 0) return true;
  const prefix = key.slice(0, slash);
  return prefix.length <= 253 && prefix.split('.').every((part) => DNS_LABEL.test(part));
}

function takeValue(tokens: string[]): string {
  const value = tokens.at(-1);
  if (value === undefined || SYMBOL.test(value)) return '';
  if (!LABEL_NAME.test(value)) throw unexpected('a label value', value);
  tokens.pop();
  return value;
}

function takeSet(tokens: string[]): string[] {
  expectToken(tokens, '(');
  const values = [takeValue(tokens)];
  while (tokens.at(-1) === ',') {
    tokens.pop();
    values.push(takeValue(tokens));
  }
  expectToken(tokens, ')');
  return values;
}

function expectToken(tokens: string[], wanted: string): void {
  const found = tokens.pop();
  if (found !== wanted) throw unexpected(quote(wanted), found);
}

function unexpected(wanted: string, found: string | undefined): InputError {
  return new InputError(`expected ${wanted} but found ${found === undefined ? 'the end' : quote(found)}`);
}

export function matchesSelector(selector: Selector, labels: Labels): boolean {
  return selector.every(({ key, operator, values }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (value === undefined) return operator === 'absent' || operator === 'notin';
    switch (operator) {
      case 'in':
        return values.includes(value);
      case 'notin':
        return !values.includes(value);
      case 'exists':
        return true;
      case 'absent':
        return false;
      case '>':
        return INTEGER.test(value) && values.every((bound) => BigInt(value) > BigInt(bound));
      case '<':
        return INTEGER.test(value) && values.every((bound) => BigInt(value) < BigInt(bound));
    }
  });
}

/** One spelling for every way of writing the same requirements. */
export function formatSelector(selector: Selector): string {
  return selector.map(formatRequirement).sort().join(',');
}

function formatRequirement({ key, operator, values }: Requirement): string {
  const list = [...values].sort().join(',');
  if (operator === 'exists') return key;
  if (operator === 'absent') return `!${key}`;
  if (operator === '>' || operator === '<') return `${key}${operator}${list}`;
  if (values.length === 1) return `${key}${operator === 'in' ? '=' : '!='}${list}`;
  return `${key} ${operator} (${list})`;
}

export function selectorOfLabels(labels: Labels): Selector {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: 'in', values: [value] }));
}

const OPERATORS = { In: 'in', NotIn: 'notin', Exists: 'exists', DoesNotExist: 'absent', Gt: '>', Lt: '<' } as const;

/** The `matchExpressions` of a label selector or a node selector. */
export const requirementsSchema: z.ZodType<Selector> = listOf(
  z.object({
    key: z.string(),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']).transform((name) => OPERATORS[name]),
    values: listOf(z.coerce.string()),
  }),
);

export const selectorObjectSchema: z.ZodType<Selector> = z
  .object({ matchLabels: stringMapSchema, matchExpressions: requirementsSchema })
  .transform(({ matchLabels, matchExpressions }) => [...selectorOfLabels(matchLabels), ...matchExpressions]);

/** An absent one matches everything, as in admission. */
export const labelSelectorSchema: z.ZodType<Selector> = optional(selectorObjectSchema).transform((each) => each ?? []);

export function isNamespaceName(name: string): boolean {
  return name.length <= 63 && DNS_LABEL.test(name);
}
