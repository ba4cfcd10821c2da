import { matchesGlob } from '../base/glob.js';
import { type Settings, SETTINGS } from '../settings/settings.js';
import { nearest } from '../base/text.js';

/** A name or glob in the settings that matches no namespace. */
export interface UnknownNamespace {
  readonly flag: string;
  readonly name: string;
  readonly nearest: string | undefined;
  readonly message: string;
}

export function unknownNamespaces(settings: Settings, existing: readonly string[]): UnknownNamespace[] {
  const named = [
    [SETTINGS.namespaces, settings.namespaces],
    [SETTINGS.enforce, settings.enforce],
    [SETTINGS.namespaceLimits, settings.namespaceLimits.map(({ pattern }) => pattern)],
  ] as const;
  return named.flatMap(([{ flag }, patterns]) =>
    [...new Set(patterns)]
      .filter((pattern) => pattern !== '*' && !existing.some((name) => matchesGlob(pattern, name)))
      .map((name) => {
        const near = nearest(name, existing);
        const message = `${name} in ${flag} matches no namespace${near === undefined ? '' : `; the nearest is ${near}`}`;
        return { flag, name, nearest: near, message };
      }),
  );
}
