import { expect, it } from 'vitest';
import { matchesGlob } from '../../shared/core/base/glob.js';
import { formatSelector, matchesSelector, parseSelector } from '../../shared/core/kube/selector.js';

const labels = { tier: 'system', 'example.com/rank': '7', empty: '' };

it.each([
  ['tier=system', true],
  ['tier == system', true],
  ['tier!=system', false],
  ['other!=x', true],
  ['tier in (a, system)', true],
  ['tier notin (a,system)', false],
  ['other notin (a)', true],
  ['tier', true],
  ['!tier', false],
  ['!other,tier', true],
  ['empty=', true],
  ['empty in ()', true],
  ['example.com/rank>6,example.com/rank<8', true],
  ['tier>1', false],
  ['constructor', false],
])('%s matches: %s', (text, matches) => {
  expect(matchesSelector(parseSelector(text), labels)).toBe(matches);
  expect(matchesSelector(parseSelector(formatSelector(parseSelector(text))), labels)).toBe(matches);
});

it.each([
  ['a=b,', 'expected a label key but found the end'],
  ['a in b', 'expected "(" but found "b"'],
  ['a in (b', 'expected ")" but found the end'],
  ['a b', 'but found "b"'],
  ['a=b&watch=true', 'expected a label value'],
  ['a>b', 'expected a whole number'],
  ['A.com/b', 'expected a label key'],
])('refuses %s', (text, cause) => {
  expect(() => parseSelector(text)).toThrow(cause);
});

it.each([
  ['tenant-*', 'tenant-root', true],
  ['tenant-*', 'tenant', false],
  ['tenant-*', 'my-tenant-a', false],
  ['*-system', 'kube-system', true],
  ['a?c', 'abc', true],
  ['a*b*c', 'abbcbc', true],
  ['kube', 'kube-system', false],
  [`${'*a'.repeat(30)}b`, 'a'.repeat(63), false],
])('the glob %s against %s is %s', (pattern, name, matches) => {
  expect(matchesGlob(pattern, name)).toBe(matches);
});
