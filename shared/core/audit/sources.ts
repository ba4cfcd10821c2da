import { groupOf } from '../kube/kinds.js';
import { type Declared, declared, type Reference, type ManifestObject } from './written.js';

/** `flux bootstrap` gives this name to the repository that it is run from. */
const BOOTSTRAPPED = 'flux-system';
/** A single value from a ConfigMap or Secret, which is mostly a password, counts only under a path like this. */
const BEARS_ON_MEMORY = /memory|resources|limit|request/i;

/** Such as owner/name, which is the same over SSH and HTTPS. */
const repositoryIn = (url: string): string =>
  url
    .toLowerCase()
    .replace(/(\.git)?\/*$/, '')
    .split(/[/:]/)
    .slice(-2)
    .join('/');

/** What a release or a Kustomization takes from ConfigMaps and Secrets. */
export interface Inputs {
  /** Those that are in the input, each overriding the ones before it. A release takes one key, and a Kustomization all. */
  readonly layers: readonly { readonly configMap: Declared; readonly key?: string }[];
  /** The names of what else may shape its pods. */
  readonly missing: readonly string[];
}

/** The objects that releases and Kustomizations refer to. */
export class Sources {
  private readonly objects: readonly Declared[];

  /** `remotes` are the URLs of the repository that is being read. */
  constructor(
    objects: readonly ManifestObject[],
    private readonly remotes: readonly string[],
  ) {
    this.objects = objects
      .filter(({ kind, apiVersion }) => kind === 'ConfigMap' || groupOf(apiVersion) === 'source.toolkit.fluxcd.io')
      .map(declared);
  }

  /** The source of its chart or its manifests. A namesake stands in, since kustomize may have moved either. */
  of({ spec, namespace }: Declared): Declared | undefined {
    const ref = referenceIn(spec);
    const namesakes = this.objects.filter(({ kind, name }) => kind === ref?.kind && name === ref.name);
    return namesakes.find((each) => each.namespace === (ref?.namespace ?? namespace)) ?? namesakes[0];
  }

  /** Whether its paths are known to lie in another repository than this one. */
  isElsewhere(object: Declared): boolean {
    const ref = referenceIn(object.spec);
    if (ref?.name === BOOTSTRAPPED) return false;
    if (ref !== undefined && ref.kind !== 'GitRepository') return true;
    const url = object.spec.source?.repoURL ?? this.of(object)?.spec.url;
    return url !== undefined && !this.remotes.map(repositoryIn).includes(repositoryIn(url));
  }

  /** A release's `valuesFrom`, or a Kustomization's `substituteFrom`. */
  inputsOf({ spec, namespace }: Declared): Inputs {
    const find = (kind: string | undefined, name: string | undefined): Declared | undefined =>
      this.objects.findLast((each) => each.kind === kind && each.name === name && each.namespace === namespace);
    const layers: Inputs['layers'][number][] = [];
    const missing = spec.postRenderers ? ['its postRenderers'] : [];
    for (const { kind, name, valuesKey = 'values.yaml', targetPath } of spec.valuesFrom) {
      if (targetPath !== undefined && !BEARS_ON_MEMORY.test(targetPath)) continue;
      const configMap = find(kind, name);
      if (configMap && targetPath === undefined) layers.push({ configMap, key: valuesKey });
      else missing.push(`the values of ${kind} ${name}`);
    }
    for (const { kind, name } of spec.postBuild?.substituteFrom ?? []) {
      const configMap = find(kind, name);
      if (configMap) layers.push({ configMap });
      else missing.push(`the variables of ${kind} ${name}`);
    }
    return { layers, missing };
  }
}

export function referenceIn({ chart, chartRef, sourceRef }: Declared['spec']): Reference {
  return chart?.spec.sourceRef ?? chartRef ?? sourceRef;
}
