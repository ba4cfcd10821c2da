import * as z from 'zod';
import { groupBy } from '../../base/group-by.js';
import { isRecord } from '../../base/json.js';
import { type Reference, referenceSchema } from '../../kube/helm-release.js';
import { isGiven, listOf, optional, scalarText as text } from '../../kube/objects.js';
import { refuse } from './step.js';
import { type ManifestObject, nameIn, specOf, typeOf } from './written.js';

/** What the disk says of the repository that is being read. */
export interface Checkout {
  /** Its URLs, as git knows them. */
  readonly remotes: readonly string[];
  /** Where a path lies, in the repository that holds `file`. Undefined where there is no such thing. */
  find(file: string, path: string): string | undefined;
  exists(path: string): boolean;
}

/** `flux bootstrap` gives this name to the repository that it is run from. */
const BOOTSTRAPPED = 'flux-system';
const SOURCE_TYPES = /^(ConfigMap|Secret)\.$|\.(fluxcd|cattle)\.io$/;
/** How SOPS writes a value, and how Flux hides one. */
const HIDDEN = /^ENC\[|\*\*SOPS\*\*/;

const gitSchema = z.object({
  url: text,
  ref: optional(z.object({ commit: text, semver: text, tag: text })).transform(
    (ref) => ref?.commit ?? (ref?.semver ? undefined : ref?.tag),
  ),
});
const generatorSchema = z.object({
  sources: listOf(referenceSchema.extend({ alias: text })),
  artifacts: listOf(
    z.object({
      name: text,
      copy: listOf(z.object({ from: z.string(), to: z.string(), exclude: isGiven, strategy: isGiven })),
    }),
  ),
});

/** Such as owner/name, which is the same over SSH and HTTPS. */
const repositoryIn = (url: string): string =>
  url
    .toLowerCase()
    .replace(/(\.git)?\/*$/, '')
    .split(/[/:]/)
    .slice(-2)
    .join('/');

/** The objects that releases and Kustomizations refer to. */
export class Sources {
  private readonly byKind: ReadonlyMap<string, readonly ManifestObject[]>;

  constructor(
    objects: readonly ManifestObject[],
    readonly checkout: Checkout = { remotes: [], find: () => undefined, exists: () => false },
  ) {
    this.byKind = groupBy(
      objects.filter((each) => SOURCE_TYPES.test(typeOf(each))),
      ({ kind }) => kind,
    );
  }

  /** In the namespace of `user`, unless the reference names another. */
  exactly({ kind = '', name, namespace }: Partial<Reference>, user: ManifestObject): ManifestObject | undefined {
    const wanted = namespace ?? user.namespace;
    const twins = this.named(user.kind, nameIn(user)).filter((each) => each.namespace === user.namespace);
    // What lies nearer to another cluster's copy of the user belongs to that cluster.
    const isMeant = (each: ManifestObject): boolean =>
      each.namespace === wanted && twins.every((twin) => nearness(each, twin) <= nearness(each, user));
    return nearestTo(user, this.named(kind, name).filter(isMeant));
  }

  /** A namesake stands in, since kustomize may have moved either. */
  of(ref: Reference, user: ManifestObject): ManifestObject | undefined {
    return this.exactly(ref, user) ?? nearestTo(user, this.named(ref.kind ?? '', ref.name));
  }

  /** That of a ConfigMap or Secret. Undefined where it is not in the input, or encrypted. */
  dataOf(ref: Partial<Reference>, user: ManifestObject): Record<string, string> | undefined {
    const { kind, value } = this.exactly(ref, user) ?? {};
    const entriesOf = (data: unknown): [string, string][] =>
      Object.entries(isRecord(data) ? data : {}).map(([key, each]) => [key, String(each)]);
    const decoded = (each: string): string =>
      kind === 'Secret' && !HIDDEN.test(each) ? Buffer.from(each, 'base64').toString() : each;
    const data = [
      ...entriesOf(value?.data).map(([key, each]) => [key, decoded(each)] as const),
      ...entriesOf(value?.stringData),
    ];
    return value === undefined || data.some(([, each]) => HIDDEN.test(each)) ? undefined : Object.fromEntries(data);
  }

  /** Turns paths in one of Flux's sources into paths of this repository. */
  pathIn(ref: Reference | undefined, path: string, user: ManifestObject): string {
    if (ref?.kind === 'ExternalArtifact') return this.pathInArtifact(ref, path, user);
    const isBootstrapped = ref?.name === BOOTSTRAPPED;
    if (ref !== undefined && ref.kind !== 'GitRepository' && !isBootstrapped)
      refuse(`its source is the ${ref.kind} ${ref.name}, and not this repository`);
    const source = ref?.kind === 'GitRepository' ? this.of(ref, user) : undefined;
    if (source !== undefined) {
      const { url, ref: pin } = specOf(source, gitSchema);
      this.requireOwn(isBootstrapped ? undefined : url, pin);
    } else if (!isBootstrapped && /^[./]*$/.test(path)) {
      // Every repository has a root, so that path is no sign that this one is meant.
      refuse('its source is not in the input');
    }
    return path;
  }

  /** `pin` is a tag or a commit. A branch or a range of versions is taken for what is checked out. */
  requireOwn(url: string | undefined, pin?: string): void {
    if (url !== undefined && !this.checkout.remotes.map(repositoryIn).includes(repositoryIn(url)))
      refuse(`its source is ${url.replace(/\/\/[^/]*@/, '//')}, which "git remote" does not list for this repository`);
    if (pin !== undefined) refuse(`its source is pinned to ${pin}, which may differ from these files`);
  }

  /** Where a path that `user` names lies on disk. */
  find(path: string, user: ManifestObject): string | undefined {
    return this.checkout.find(user.madeFrom ?? user.file, path);
  }

  locate(path: string, user: ManifestObject): string {
    return this.find(path, user) ?? refuse(`this repository has no ${path}`);
  }

  /** An artifact that copies whole folders of one source, and keeps their places to each other, is a view of that source. */
  private pathInArtifact({ name }: Reference, path: string, user: ManifestObject): string {
    const artifactOf = (generator: ManifestObject): z.infer<typeof generatorSchema>['artifacts'][number] | undefined =>
      specOf(generator, generatorSchema).artifacts.find((each) => each.name === name);
    const generator =
      nearestTo(user, (this.byKind.get('ArtifactGenerator') ?? []).filter(artifactOf)) ??
      refuse(`no ArtifactGenerator in the input makes its source ${name}`);
    const roots = (artifactOf(generator)?.copy ?? []).map(({ from, to, exclude, strategy }) => {
      const tail = `${to.replace(/^@artifact/, '').replace(/\/?$/, '/')}**`;
      return from.endsWith(tail) && !exclude && !strategy ? from.slice(0, -tail.length) : '*';
    });
    const [, alias, root = ''] = (new Set(roots).size === 1 && /^@([\w-]+)([^*?[{]*)$/.exec(roots[0] ?? '')) || [];
    const source = specOf(generator, generatorSchema).sources.find((each) => each.alias === alias);
    if (alias === undefined || source === undefined || source.kind === 'ExternalArtifact')
      refuse(`its source ${name} is more than a copy of whole folders`);
    return this.pathIn(source, `.${root}/${path}`, generator);
  }

  private named(kind: string, name: string | undefined): ManifestObject[] {
    return (this.byKind.get(kind) ?? []).filter((each) => nameIn(each) === name);
  }
}

/** Each cluster of a repository may have its own, so the one that shares most folders with `user` is meant. */
function nearestTo(user: ManifestObject, namesakes: readonly ManifestObject[]): ManifestObject | undefined {
  const nearest = Math.max(...namesakes.map((each) => nearness(each, user)));
  const [first, ...others] = namesakes.filter((each) => nearness(each, user) === nearest);
  const contentOf = ({ value }: ManifestObject): string => JSON.stringify([value.spec, value.data, value.stringData]);
  const rival = first && others.find((each) => contentOf(each) !== contentOf(first));
  return rival ? refuse(`${rival.kind} ${nameIn(rival)} differs between ${first.file} and ${rival.file}`) : first;
}

/** How many parts the paths from which they come have in common. */
function nearness(...pair: readonly [ManifestObject, ManifestObject]): number {
  const [a = [], b = []] = pair.map(({ madeFrom, file }) => [...(madeFrom ?? file).split('/'), '']);
  const differing = a.findIndex((part, index) => part !== b[index]);
  return differing < 0 ? Infinity : differing;
}
