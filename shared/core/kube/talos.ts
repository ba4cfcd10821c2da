export interface TalosVersion {
  readonly major: number;
  readonly minor: number;
  readonly patch: number;
}

/** How a node's OOM handler behaves with its default configuration. */
export interface OomHandler {
  /** `class`: every BestEffort pod before any Burstable one. `score`: by score alone. */
  readonly ordering: 'class' | 'score';
  readonly killsZeroScore: boolean;
  /** Whether pods that thrash inside their own limits set it off, on a node with memory to spare. */
  readonly firesOnPodPressure: boolean;
  /** Known to run no Talos OOM handler. */
  readonly isAbsent: boolean;
  readonly note?: string | undefined;
}

export const UPGRADE = 'Upgrade to Talos 1.12.9, or to 1.13.4 or later';

const CURRENT: OomHandler = { ordering: 'class', killsZeroScore: false, firesOnPodPressure: false, isAbsent: false };

/** From an `osImage` such as "Talos (v1.13.4)". A pre-release counts as its release. */
export function talosVersionOf(osImage: string | undefined): TalosVersion | undefined {
  const [, major, minor, patch] = /^Talos\D*(\d+)\.(\d+)\.(\d+)/.exec(osImage ?? '') ?? [];
  return patch === undefined ? undefined : { major: Number(major), minor: Number(minor), patch: Number(patch) };
}

function isAtLeast({ major, minor }: TalosVersion, wantedMinor: number): boolean {
  return major > 1 || (major === 1 && minor >= wantedMinor);
}

/** From 1.14 on, a new configuration has a document for each component, and refuses the old keys beside them. */
export function hasComponentDocuments(version: TalosVersion | undefined): boolean {
  return version !== undefined && isAtLeast(version, 14);
}

/** Whether a trigger can name the pressure of single cgroups, which 1.12.0 and 1.12.1 do not measure. */
export function measuresClasses(version: TalosVersion | undefined): boolean {
  return version !== undefined && (isAtLeast(version, 13) || (version.minor === 12 && version.patch >= 2));
}

export function oomHandlerOf(osImage: string | undefined): OomHandler {
  const version = talosVersionOf(osImage);
  if (version === undefined) {
    return !osImage || osImage.startsWith('Talos')
      ? { ...CURRENT, note: 'Its version is unknown; this is the order that a current Talos would use.' }
      : { ...CURRENT, isAbsent: true, note: 'It does not run Talos, so a memory limit spares no pod here.' };
  }
  if (!isAtLeast(version, 12))
    return {
      ...CURRENT,
      isAbsent: true,
      note: 'Talos has no OOM handler before 1.12, so a memory limit spares no pod here.',
    };
  if (isAtLeast(version, 14)) return CURRENT;
  const older = { ...CURRENT, firesOnPodPressure: true };
  if (version.patch < (version.minor === 12 ? 9 : 4)) {
    const note = 'Once no pod scores above zero, this version kills any cgroup.';
    return { ...older, ordering: 'score', killsZeroScore: true, note };
  }
  return version.minor === 12
    ? { ...older, note: 'A limit protects here only while strictCgroupClassOrdering stays on.' }
    : older;
}

/** Whether this version kills any cgroup once every pod has a limit. */
export function isUnsafeTalos(osImage: string | undefined): boolean {
  return oomHandlerOf(osImage).killsZeroScore;
}

/** The first few unsafe versions among these, as words. Undefined where there is none. */
export function unsafeTalosIn(osImages: Iterable<string | undefined>): string | undefined {
  const unsafe = [...new Set(osImages)].filter(isUnsafeTalos);
  return unsafe.sort().slice(0, 3).join(' or ') || undefined;
}

/** Tells whether a node may run the handler. One that is not among these may. */
export function handlersAmong(
  nodes: readonly { readonly name: string; readonly osImage: string | undefined }[],
): (node: string | undefined) => boolean {
  const without = new Set<unknown>(
    nodes.filter(({ osImage }) => oomHandlerOf(osImage).isAbsent).map(({ name }) => name),
  );
  return (node) => !without.has(node);
}
