import * as z from 'zod';
import { matchesGlob } from '../base/glob.js';
import { releaseSpecSchema } from '../kube/helm-release.js';
import { listOf, mapOf, metadataSchema, type Namespace, optional } from '../kube/objects.js';
import { matchesSelector, type Selector } from '../kube/selector.js';
import type { Settings } from '../settings/settings.js';

export type Targeting = 'targeted' | 'untargeted' | 'unknown';

const metadata = metadataSchema.pick({ name: true, namespace: true, labels: true, deletionTimestamp: true });
const text = optional(z.string());

export const packageSchema = z.object({
  metadata,
  spec: optional(
    z.object({ variant: text, components: mapOf(optional(z.object({ enabled: optional(z.boolean()) }))) }),
  ),
});
export type Package = z.infer<typeof packageSchema>;

const componentSchema = z.object({ name: z.string(), install: optional(z.object({ namespace: text })) });
export const packageSourceSchema = z.object({
  metadata,
  spec: optional(z.object({ variants: listOf(z.object({ name: z.string(), components: listOf(componentSchema) })) })),
});
export type PackageSource = z.infer<typeof packageSourceSchema>;

export const helmReleaseSchema = z.object({
  metadata,
  spec: optional(releaseSpecSchema.pick({ targetNamespace: true, kubeConfig: true })),
});
export type HelmRelease = z.infer<typeof helmReleaseSchema>;

/** Where Packages and HelmReleases install. */
export interface Installs {
  readonly namespaces: ReadonlySet<string>;
  /** What could not be read or understood. With any, no namespace is known to be untargeted. */
  readonly gaps: readonly string[];
}

export function packageNamespaces(packages: readonly Package[], sources: readonly PackageSource[]): string[] {
  const sourceByName = new Map(sources.map((source) => [source.metadata.name, source]));
  return packages
    .filter(({ metadata }) => metadata.deletionTimestamp === undefined)
    .flatMap(({ metadata, spec }) => {
      const variant = sourceByName
        .get(metadata.name)
        ?.spec?.variants.find(({ name }) => name === (spec?.variant || 'default'));
      return (variant?.components ?? [])
        .filter(({ name }) => spec?.components[name]?.enabled !== false)
        .flatMap(({ install }) => install?.namespace || []);
    });
}

/** Undefined for a release that installs into another cluster. */
export function releaseNamespace({ metadata, spec }: HelmRelease): string | undefined {
  return spec?.kubeConfig ? undefined : spec?.targetNamespace || metadata.namespace;
}

export function releaseNamespaces(releases: readonly HelmRelease[], selector: Selector): string[] {
  return releases
    .filter(({ metadata }) => metadata.deletionTimestamp === undefined && matchesSelector(selector, metadata.labels))
    .flatMap((release) => releaseNamespace(release) ?? []);
}

/** Beside an unknown key nothing is known to be, since that may be the exclusion misspelt. */
export function isExcluded(name: string, settings: Settings): boolean {
  return !settings.unknownKeys?.length && settings.exclude.some((pattern) => matchesGlob(pattern, name));
}

/** The answer where the Namespace alone gives it; undefined where Packages and HelmReleases must be read. */
export function targetingByRule(namespace: Namespace, settings: Settings): Targeting | undefined {
  if (namespace.deletionTimestamp !== undefined) return 'untargeted';
  if (settings.unknownKeys?.length) return 'unknown';
  if (isExcluded(namespace.name, settings)) return 'untargeted';
  const matches =
    settings.namespaces.some((pattern) => matchesGlob(pattern, namespace.name)) ||
    matchesSelector(settings.namespaceSelector, namespace.labels);
  return matches ? 'targeted' : undefined;
}

export function targetingOf(namespace: Namespace, settings: Settings, installs: Installs): Targeting {
  const byRule = targetingByRule(namespace, settings);
  if (byRule !== undefined) return byRule;
  if (installs.namespaces.has(namespace.name)) return 'targeted';
  return installs.gaps.length > 0 ? 'unknown' : 'untargeted';
}
