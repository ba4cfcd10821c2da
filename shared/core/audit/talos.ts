export interface TalosVersion {
  readonly major: number;
  readonly minor: number;
  readonly patch: number;
}

/** How a node's OOM handler behaves with its default configuration. */
export interface Handler {
  /** `class`: every BestEffort pod before any Burstable one. `score`: by score alone. */
  readonly ordering: 'class' | 'score';
  readonly killsZeroScore: boolean;
  /** Known to run no Talos OOM handler, so that its ranking is only a what-if. */
  readonly isAbsent: boolean;
  readonly note?: string | undefined;
}

const CURRENT: Handler = { ordering: 'class', killsZeroScore: false, isAbsent: false };
const AS_IF = 'this is the order that a current Talos would use';

/** From an `osImage` such as "Talos (v1.13.4)". A pre-release counts as its release. */
export function talosVersionOf(osImage: string | undefined): TalosVersion | undefined {
  const [, major, minor, patch] = /^Talos\D*(\d+)\.(\d+)\.(\d+)/.exec(osImage ?? '') ?? [];
  return patch === undefined ? undefined : { major: Number(major), minor: Number(minor), patch: Number(patch) };
}

export function isAtLeast({ major, minor }: TalosVersion, wantedMinor: number): boolean {
  return major > 1 || (major === 1 && minor >= wantedMinor);
}

export function handlerOf(osImage: string | undefined): Handler {
  const version = talosVersionOf(osImage);
  if (version === undefined) {
    return !osImage || osImage.startsWith('Talos')
      ? { ...CURRENT, note: `Its version is unknown; ${AS_IF}.` }
      : { ...CURRENT, isAbsent: true, note: `It does not run Talos; ${AS_IF}.` };
  }
  if (!isAtLeast(version, 12))
    return { ...CURRENT, isAbsent: true, note: `Talos has no OOM handler before 1.12; ${AS_IF}.` };
  if (isAtLeast(version, 14)) return CURRENT;
  if (version.patch < (version.minor === 12 ? 9 : 4)) {
    const note = 'Once no pod scores above zero, this version kills any cgroup.';
    return { ordering: 'score', killsZeroScore: true, isAbsent: false, note };
  }
  return version.minor === 12
    ? { ...CURRENT, note: 'A limit protects here only while strictCgroupClassOrdering stays on.' }
    : CURRENT;
}
