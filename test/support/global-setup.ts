import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { CONTROL_PLANE, HELM } from '../../tools/control-plane/binaries.js';
import { locatePromtool } from '../../tools/control-plane/debian.js';
import { inCheckout } from '../../tools/manifests.js';
import { need, skip } from './tools.js';

export default function setup(project) {
  execFileSync(process.execPath, [inCheckout('tools/build.js'), '--no-types'], { stdio: 'inherit' });
  project.provide('binaries', need(CONTROL_PLANE, 'a real API server'));
  project.provide('helm', need(HELM, 'the Helm chart')?.helm ?? null);
  if (process.env.NODE_TESTS) return;
  project.provide('promtool', locatePromtool() ?? skip('the alerts and the dashboard', 'Put promtool on PATH.'));
  const hasReference = existsSync(inCheckout('../shared/vectors'));
  if (!hasReference) skip("other projects' data", 'Put the reference folder at ../shared, beside this checkout.');
  project.provide('hasReference', hasReference);
}
