import { groupOf } from '../kube/kinds.js';
import { type Declared, declared, type Reference, type Written } from './written.js';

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

/** One layer of a release's values: a key of a ConfigMap. */
export interface ValuesKey {
  readonly configMap: Declared;
  readonly key: string;
}

/** The objects that releases and Kustomizations refer to. */
export class Sources {
  private readonly objects: readonly Declared[];

  /** `remotes` are the URLs of the repository that is being read. */
  constructor(
    objects: readonly Written[],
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

  /** A release's `valuesFrom`: the layers that are in the input, and the names of what else may shape its pods. */
  valuesOf({ spec, namespace }: Declared): { layers: ValuesKey[]; missing: string[] } {
    const [layers, missing]: [ValuesKey[], string[]] = [[], spec.postRenderers ? ['its postRenderers'] : []];
    for (const { kind, name, valuesKey = 'values.yaml', targetPath } of spec.valuesFrom) {
      if (targetPath !== undefined && !BEARS_ON_MEMORY.test(targetPath)) continue;
      const configMap = this.objects.find(
        (each) => each.kind === kind && each.name === name && each.namespace === namespace,
      );
      if (configMap && targetPath === undefined) layers.push({ configMap, key: valuesKey });
      else missing.push(`the values of ${kind} ${name}`);
    }
    return { layers, missing };
  }
}

export function referenceIn({ chart, chartRef, sourceRef }: Declared['spec']): Reference {
  return chart?.spec.sourceRef ?? chartRef ?? sourceRef;
}
