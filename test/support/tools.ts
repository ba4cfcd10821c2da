import { howToGet, locate } from '../../tools/control-plane/binaries.js';

/** CI must not pass by skipping. */
export function skip(suites, fix) {
  if (process.env.CI === 'true') throw new Error(`The suites on ${suites} cannot run. ${fix}`);
  console.warn(`\n!!! SKIPPING the suites on ${suites}. ${fix}\n`);
  return null;
}

export const need = (toolset, suites) => locate(toolset) ?? skip(suites, howToGet(toolset));
