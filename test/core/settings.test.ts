import { expect, it } from 'vitest';
import { conflictingFlags, formatSettings, parseSettings } from '../../shared/core/settings/settings.js';

it('ships 32Gi and 32Mi, also for empty values', () => {
  const shipped = {
    limit: '32Gi',
    request: '32Mi',
    namespaces: '',
    namespaceSelector: 'headroom.dev/system=true',
    helmReleaseSelector: '',
    exclude: 'tenant-*',
    identity: 'headroom',
  };
  expect(formatSettings(parseSettings())).toEqual(shipped);
  expect(formatSettings(parseSettings(Object.fromEntries(Object.keys(shipped).map((name) => [name, ' ']))))).toEqual(
    shipped,
  );
});

it.each([
  [{ limit: '32GB' }, /--limit \(HEADROOM_MEMORY_LIMIT\).*did you mean 32Gi\?/],
  [{ request: '512m' }, /--request.*0\.512 bytes.*did you mean 512Mi\?/],
  [{ limit: '32000m' }, /32 bytes.*did you mean 32000Mi\?/],
  [{ limit: '-1Gi' }, /cannot be negative/],
  [{ limit: 'Gi' }, /not a Kubernetes quantity/],
  [{ limit: '1e999999999' }, /more than Kubernetes can count/],
  [{ limit: '16Mi' }, /--request.*32Mi is above --limit.*16Mi; lower the request or raise the limit/],
  [{ namespaces: 'a b' }, /--namespaces.*separated by commas/],
  [{ namespaceSelector: 'a in' }, /--namespace-selector.*expected "\("/],
  [{ identity: 'other' }, /use headroom or cozystack/],
])('refuses %j', (values, message) => {
  expect(() => parseSettings(values)).toThrow(message);
});

it('lets any request stand beside a limit of 0', () => {
  expect(formatSettings(parseSettings({ limit: '0', request: '64Gi' }))).toMatchObject({ limit: '0', request: '64Gi' });
});

it('compares flags with stored settings by meaning', () => {
  const stored = parseSettings({ namespaces: 'a,b', namespaceSelector: 'x=1,y' });
  expect(conflictingFlags({ limit: '32768Mi', namespaces: 'b, a', namespaceSelector: 'y, x in (1)' }, stored)).toEqual(
    [],
  );
  expect(conflictingFlags({ limit: '16Mi' }, stored)).toEqual([
    '--limit "16Mi" differs from HEADROOM_MEMORY_LIMIT="32Gi"',
  ]);
});
