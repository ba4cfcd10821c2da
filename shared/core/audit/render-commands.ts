// Each command writes a file whose name and first line say what it was made of, so the next audit knows that too.
import { isRecord } from '../base/json.js';
import { shellCommand, shellWord } from '../base/shell.js';
import { referenceIn, type Sources } from './sources.js';
import type { Declared } from './written.js';

export const RENDERED_FOLDER = 'rendered';
const RENDERED_RELEASE = /^(?:helmrelease|application)\.([a-z0-9-]+)\..+\.yaml$/;
const STAMP = '# Rendered for Headroom from ';

// A command's input goes through files, since a pipe would hide a failure to extract it. The audit skips hidden ones.
const valuesFile = (index: number): string => `${RENDERED_FOLDER}/.values-${index}.yaml`;
const KUSTOMIZATION_FILE = `${RENDERED_FOLDER}/.kustomization.yaml`;

/** A command that prints manifests, after those that prepare its input. */
export interface Rendering {
  readonly before?: readonly string[];
  readonly command: string;
  /** What the reader must fill in. */
  readonly caveat?: string | undefined;
}

const asFile = (...words: readonly string[]): string => `${words.join('.')}.yaml`.replace(/[^\w.-]/g, '_');

/** Such as helmrelease.storage.store.yaml, with the namespace that it deploys to. */
export function renderedFile({ kind, name, namespace = 'default', spec }: Declared): string {
  return asFile(kind.toLowerCase(), spec.targetNamespace ?? spec.destination?.namespace ?? namespace, name);
}

export function renderedChartFile(folder: string): string {
  return asFile('chart', folder);
}

/** Charts often leave the namespace out, since Helm fills it in. */
export function namespaceOfRendered(file: string): string | undefined {
  return RENDERED_RELEASE.exec(file)?.[1];
}

export function stampIn(text: string): string | undefined {
  return text.startsWith(STAMP) ? /^\w*/.exec(text.slice(STAMP.length))?.[0] : undefined;
}

/** Text of a manifest must not pass for a flag. */
export const operand = (text: string): string => (text.startsWith('-') ? `./${text}` : text);

export function saved({ before = [], command }: Rendering, file: string, stamp?: string): string {
  const stamped = stamp === undefined ? command : `{ ${shellCommand('echo', STAMP + stamp)} && ${command}; }`;
  const save = `${stamped} > ${shellWord(`${RENDERED_FOLDER}/${file}`)}`;
  return [`mkdir -p ${RENDERED_FOLDER}`, ...before, save].join(' && ');
}

/** Prints one object, or a field of it, from where the audit read it. It fails where there is none. */
function extract({ kind, name, file, builtFrom, value }: Declared, field = ''): string {
  const namespace = isRecord(value.metadata) ? value.metadata.namespace : undefined;
  const tests = Object.entries({
    kind,
    'metadata.name': name,
    ...(typeof namespace === 'string' && { 'metadata.namespace': namespace }),
  }).map(([path, text]) => `.${path} == ${JSON.stringify(text)}`);
  // An alias may name an anchor outside the field, and the object may be an item of a List.
  const yq = ['yq', '-e', '-oy', `explode(.) | .. | select(tag == "!!map") | select(${tests.join(' and ')})${field}`];
  if (builtFrom === undefined) return shellCommand(...yq, file === 'stdin' ? 'FILE' : operand(file));
  return `${shellCommand('kubectl', 'kustomize', operand(builtFrom))} | ${shellCommand(...yq)}`;
}

function extractInputs(object: Declared, sources: Sources): string[] {
  const { layers } = sources.inputsOf(object);
  return layers.map(({ configMap, key }) =>
    extract(configMap, key === undefined ? ' | (.data // {})' : `.data[${JSON.stringify(key)}]`),
  );
}

export function helmRendering(object: Declared, release: string, sources: Sources): Rendering {
  const { spec, namespace = 'default' } = object;
  const chart = chartOf(object, sources);
  const values = [...extractInputs(object, sources), ...(spec.values ? [extract(object, '.spec.values')] : [])];
  return {
    before: values.map((command, index) => `${command} > ${valuesFile(index)}`),
    command: shellCommand(
      ...['helm', 'template', operand(release), ...(chart ?? ['CHART'])],
      ...['-n', spec.targetNamespace ?? namespace, ...values.flatMap((_, index) => ['-f', valuesFile(index)])],
    ),
    caveat: chart ? undefined : 'Put its chart in place of CHART, since its source is not in the input.',
  };
}

/** The words that name a release's chart to Helm. */
function chartOf(object: Declared, sources: Sources): string[] | undefined {
  const { chart, version } = object.spec.chart?.spec ?? {};
  const versioned = (wanted: string | undefined): string[] => (wanted ? ['--version', wanted] : []);
  if (chart !== undefined && referenceIn(object.spec)?.kind === 'GitRepository')
    return sources.isElsewhere(object) ? undefined : [chart.startsWith('./') ? chart : `./${chart}`];
  const { url, ref: { semver, tag } = {} } = sources.of(object)?.spec ?? {};
  if (url === undefined) return undefined;
  if (chart === undefined) return [operand(url), ...versioned(semver ?? tag)];
  const named = url.startsWith('oci://') ? [`${url.replace(/\/$/, '')}/${chart}`] : [operand(chart), '--repo', url];
  return [...named, ...versioned(version)];
}

export function fluxRendering(object: Declared, sources: Sources): Rendering {
  const { name, namespace = 'flux-system', spec } = object;
  const [path, isElsewhere] = [spec.path ?? '.', sources.isElsewhere(object)];
  // A dry run reads no ConfigMap, and would leave their variables empty, so they go in below the inline ones.
  const variables = extractInputs(object, sources);
  const merged = [...variables.map((_, index) => `load("${valuesFile(index)}")`), '.'].join(' * ');
  const edit = variables.length > 0 ? ` | .spec.postBuild.substitute |= ${merged}` : '';
  return {
    before: [
      ...variables.map((command, index) => `${command} > ${valuesFile(index)}`),
      `${extract(object, edit)} > ${KUSTOMIZATION_FILE}`,
    ],
    command: shellCommand(
      ...['flux', 'build', 'kustomization', operand(name), '-n', namespace, '--dry-run'],
      ...['--path', isElsewhere ? `SOURCE/${path}` : path, '--kustomization-file', KUSTOMIZATION_FILE],
    ),
    caveat: isElsewhere ? 'Put a copy of its source in place of SOURCE, since that is not this repository.' : undefined,
  };
}

/** An ApplicationSet renders to Applications, each of which is then rendered in its turn. */
export function argoRendering(object: Declared): Rendering {
  return object.kind === 'Application'
    ? { command: shellCommand('argocd', 'app', 'manifests', operand(object.name)) }
    : { command: `${extract(object)} | argocd appset generate /dev/stdin -o yaml` };
}
