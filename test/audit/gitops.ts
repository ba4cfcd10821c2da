import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchFolder } from '../support/cli.js';
import { BARE, workload } from '../support/objects.js';
import { asStream } from './support.js';

export function repository(files) {
  const root = scratchFolder();
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), typeof content === 'string' ? content : asStream([content].flat()));
  }
  return root;
}

export const rulesOf = ({ findings }) => findings.map(({ rule, kind }) => `${rule} ${kind}`);
export const custom =
  (apiVersion, kind) =>
  (spec = {}, metadata = {}) => ({
    apiVersion,
    kind,
    metadata: { name: 'store', namespace: 'sys', ...metadata },
    spec,
  });
export const release = custom('helm.toolkit.fluxcd.io/v2', 'HelmRelease');
export const flux = custom('kustomize.toolkit.fluxcd.io/v1', 'Kustomization');
export const app = custom('argoproj.io/v1alpha1', 'Application');
export const source = (kind, spec) => custom('source.toolkit.fluxcd.io/v1', kind)(spec);
export const store = (metadata = {}, home = 'sys', spec = BARE) => {
  const object = workload('Deployment', home, 'store', spec);
  return { ...object, metadata: { ...object.metadata, ...metadata } };
};
export const fromGit = (name) => ({ sourceRef: { kind: 'GitRepository', name } });
