import { howToGet, locate } from '../../tools/control-plane/binaries.js';

/** CI must not pass by skipping. */
export function skip(suites, mend) {
  if (process.env.CI === 'true') throw new Error(`The suites on ${suites} cannot run. ${mend}`);
  console.warn(`\n!!! SKIPPING the suites on ${suites}. ${mend}\n`);
  return null;
}

export const need = (toolset, suites) => locate(toolset) ?? skip(suites, howToGet(toolset));
