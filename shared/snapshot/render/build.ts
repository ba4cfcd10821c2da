// Builds with kustomize and Flux. Either may write into the folder that it builds, and then gets a copy.
import { existsSync } from 'node:fs';
import { cp, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { type FluxStep, refuse } from '../../core/audit/gitops/step.js';
import { messageOf } from '../../core/base/errors.js';
import { type Kustomization, kustomizationsIn, type Reach } from '../kustomize.js';
import { MissingTool, type Tools } from './tools.js';

/** kustomize asks for Helm's version with a flag that Helm 4 has dropped, and then takes Helm for missing. */
const OLD_HELM_FLAG = "unknown shorthand flag: 'c'";
const PLAIN_NAME = /^\w[\w.+-]*$/;

export async function runKustomize(
  folder: string,
  reach: Reach,
  tools: Tools,
  apiVersions: readonly string[],
): Promise<string> {
  const all = kustomizationsIn(reach);
  const hasCharts = all.some(({ charts }) => charts.length > 0);
  if (hasCharts) all.forEach(checkForHelm);
  const args = hasCharts
    ? [
        join(await copyOf(reach, tools), folder),
        '--enable-helm',
        ...apiVersions.map((each) => `--helm-api-versions=${each}`),
      ]
    : [folder];
  const orElse = (other: () => Promise<string>) => (error: unknown) => {
    if (error instanceof MissingTool) return other();
    throw error;
  };
  return tools
    .run('kustomize', ['build', ...args])
    .catch(orElse(() => tools.run('kubectl', ['kustomize', ...args])))
    .catch(orElse(() => refuse('it needs kustomize or kubectl, and neither is on PATH')))
    .catch((error: unknown) => {
      if (!messageOf(error).includes(OLD_HELM_FLAG)) throw error;
      refuse('this kustomize cannot run Helm 4; put Helm 3, or a kustomize that can, on PATH');
    });
}

/** kustomize hands these names to Helm as they are, where one could be a flag, and writes where they lead. */
function checkForHelm({ file, resources, components, written }: Kustomization): void {
  const { helmCharts, helmGlobals, generators, helmChartInflationGenerator } = written;
  const names = helmCharts.flatMap(({ name = '', releaseName, version }) => [
    name,
    releaseName || name,
    version?.includes('/') ? version : name,
  ]);
  const odd = names.find((name) => !PLAIN_NAME.test(name));
  if (odd !== undefined) refuse(`${file} names a chart or release ${JSON.stringify(odd)}`);
  const { chartHome = '.', configHome } = helmGlobals ?? {};
  if (configHome || chartHome.startsWith('/') || !join('root', dirname(file), chartHome).startsWith(`root${sep}`))
    refuse(`the helmGlobals of ${file} lead out of the repository`);
  if (generators || helmChartInflationGenerator || ![...resources, ...components].every(existsSync))
    refuse(`${file} has generators, or resources that are not on disk, which could hand Helm any flag`);
}

export async function runFlux({ folder, spec }: FluxStep, reach: Reach, tools: Tools): Promise<string> {
  const [copy, file] = [await copyOf(reach, tools), join(await tools.folder(), 'kustomization.json')];
  const metadata = { name: 'build', namespace: 'default' };
  const object = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization', metadata, spec };
  await writeFile(file, JSON.stringify(object));
  const flags = ['--namespace=default', '--dry-run', `--path=${join(copy, folder)}`, `--kustomization-file=${file}`];
  return tools.run('flux', ['build', 'kustomization', metadata.name, ...flags]);
}

/** Gives a folder below which each path has its own absolute path again, so that relative ones still hold. */
async function copyOf(reach: Reach, tools: Tools): Promise<string> {
  const beside = kustomizationsIn(reach).flatMap(({ file, written, charts }) => [
    ...charts,
    ...(JSON.stringify(written).match(/(?<=["=])(\.\/)?\.\.\/[^"]+/g) ?? []).map((path) =>
      resolve(dirname(file), path),
    ),
  ]);
  const [root, copied]: [string, string[]] = [await tools.folder(), []];
  for (const path of [...reach.keys(), ...beside.filter(existsSync)].sort()) {
    if (copied.some((each) => `${path}${sep}`.startsWith(each))) continue;
    copied.push(join(path, sep));
    // A link would lead a write back into the repository.
    await cp(path, join(root, path), {
      recursive: true,
      dereference: true,
      filter: (each) => basename(each) !== '.git',
    });
  }
  return root;
}
