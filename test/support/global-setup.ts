import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { CONTROL_PLANE, HELM, howToGet, locate } from '../../tools/control-plane/binaries.js';
import { inCheckout } from '../../tools/manifests.js';

function need(toolset, suites) {
  const found = locate(toolset);
  if (found) return found;
  if (process.env.CI === 'true') throw new Error(`The suites on ${suites} cannot run. ${howToGet(toolset)}`);
  console.warn(`\n!!! SKIPPING the suites on ${suites}. ${howToGet(toolset)}\n`);
  return null;
}

export default function setup(project) {
  execFileSync(process.execPath, [inCheckout('tools/build.js'), '--no-types'], { stdio: 'inherit' });
  project.provide('binaries', need(CONTROL_PLANE, 'a real API server'));
  project.provide('helm', need(HELM, 'the Helm chart')?.helm ?? null);
  const hasReference = existsSync(inCheckout('../shared/vectors'));
  if (!hasReference)
    console.warn('\nSkipping the suites on reference data: there is no ../shared beside this checkout.\n');
  project.provide('hasReference', hasReference);
}
