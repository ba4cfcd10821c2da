import { quote } from '../base/errors.js';
import { IDENTITIES, MANAGED_BY_LABEL } from '../kube/identity.js';
import type { ConfigMap } from '../kube/objects.js';
import type { Reservation } from './calculate.js';
import { describeReserveProblem } from './input.js';
import type { InstanceTypes } from './instance-types.js';
import { calculateGroup, type NodeGroup } from './node-groups.js';
import { MANIFEST_FORMATS, reservationManifest, summarizeReservation } from './outputs.js';
import { asksForReservations, describeMove, groupsOfRelease, movedGroups, type Release } from './release.js';

export const RESULT_LABELS = {
  [MANAGED_BY_LABEL]: IDENTITIES.headroom.managedBy,
  'app.kubernetes.io/component': 'kubelet-reservations',
} as const;

type Data = Readonly<Record<string, string>>;

export interface ResultsInput {
  readonly release: Release | undefined;
  /** Whatever holds the name of the release's ConfigMap. */
  readonly existing: ConfigMap | undefined;
  /** Those of its namespace, at least where it may have pools among them. */
  readonly releases: readonly Release[];
  readonly instanceTypes: InstanceTypes | undefined;
  readonly toYaml: (manifest: object) => string;
}

export type ResultsPlan =
  | { readonly kind: 'keep' | 'nameTaken' }
  | { readonly kind: 'delete'; readonly existing: ConfigMap }
  | {
      readonly kind: 'write';
      readonly release: Release;
      readonly existing: ConfigMap | undefined;
      readonly data: Data;
      /** The problems that have not been announced yet. */
      readonly warnings: readonly string[];
    };

/** One line for each invalid group. It is also the memory of which Warning Events were recorded. */
const PROBLEMS_KEY = 'problems.txt';
const GROUP_NAME = /^(?=.{1,63}$)[\w-]+(\.[\w-]+)*$/;
/** With these bounds the results fit the 1 MiB of a ConfigMap. */
const MAX_GROUPS = 150;
const MAX_PROBLEM_LENGTH = 1000;

const NO_GROUPS = 'spec.values has no nodeGroups, and neither valuesFrom nor the chart is read; add them there';
const HALF_KNOWN = 'the autoscaler needs both memory and cpu, so it gets no annotations; give both, or instanceType';
/** A stored Talos patch may end with this. It is left alone, since a change may replace nodes. */
const RELEASED_TALOS_TAIL = '      enforceNodeAllocatable:\n        - pods\n';

export function decideResults(input: ResultsInput): ResultsPlan {
  const { release, existing } = input;
  // The garbage collector removes what a deleted release owned, unless it was told to orphan it.
  if (release === undefined || release.metadata.deletionTimestamp !== undefined) return { kind: 'keep' };
  const isForeign =
    existing !== undefined && existing.metadata.labels[MANAGED_BY_LABEL] !== RESULT_LABELS[MANAGED_BY_LABEL];
  if (!asksForReservations(release)) {
    const isThere = existing !== undefined && existing.metadata.deletionTimestamp === undefined;
    return isThere && !isForeign ? { kind: 'delete', existing } : { kind: 'keep' };
  }
  return isForeign ? { kind: 'nameTaken' } : planWrite(release, input);
}

function planWrite(release: Release, input: ResultsInput): ResultsPlan {
  const { existing } = input;
  // What an earlier HelmRelease of the same name left is not this one's last good result.
  const last = existing !== undefined && !isOwnedByAnother(existing, release) ? existing.data : {};
  const { results, problems } = calculateResults(release, last, input);
  const lines = problems.map((problem) => problem.slice(0, MAX_PROBLEM_LENGTH).replace(/\p{Cs}/gu, ''));
  const data = { ...results, ...(lines.length > 0 && { [PROBLEMS_KEY]: `${lines.join('\n')}\n` }) };
  if (existing !== undefined && isSettled(existing, release, data)) return { kind: 'keep' };
  const announced = last[PROBLEMS_KEY]?.split('\n') ?? [];
  return { kind: 'write', release, existing, data, warnings: lines.filter((line) => !announced.includes(line)) };
}

function isOwnedByAnother({ metadata }: ConfigMap, release: Release): boolean {
  return metadata.ownerReferences.some(({ kind, uid }) => kind === 'HelmRelease' && uid !== release.metadata.uid);
}

function isSettled({ metadata, data }: ConfigMap, release: Release, wanted: Data): boolean {
  const holds = (map: Data, entries: Data): boolean =>
    Object.entries(entries).every(([key, value]) => map[key] === value);
  return (
    metadata.ownerReferences.some(({ uid }) => uid === release.metadata.uid) &&
    holds(metadata.labels, RESULT_LABELS) &&
    holds(data, wanted) &&
    holds(wanted, data)
  );
}

interface Results {
  readonly results: Data;
  readonly problems: readonly string[];
}

function calculateResults(release: Release, last: Data, input: ResultsInput): Results {
  if (release.nodeGroups === undefined) return { results: {}, problems: [NO_GROUPS] };
  const keepAll = (problem: string): Results => ({ results: last, problems: [problem] });
  const read = groupsOfRelease(release);
  if (!read.ok) return keepAll(describeReserveProblem(read.problem));
  if (read.groups.length > MAX_GROUPS)
    return keepAll(`nodeGroups has more than the ${MAX_GROUPS} groups that fit a ConfigMap; split the release`);
  const moved = movedGroups(release, input.releases);
  const groups = read.groups.map((group): Results => {
    const pool = moved.get(group.name);
    if (pool === undefined) return groupResults(group, last, input);
    return { results: {}, problems: [`${describeMove(group.name, pool)}; annotate that release for its results`] };
  });
  return {
    results: Object.fromEntries(groups.flatMap(({ results }) => Object.entries(results))),
    problems: groups.flatMap(({ problems }) => problems),
  };
}

function groupResults(group: NodeGroup, last: Data, { instanceTypes, toYaml }: ResultsInput): Results {
  const title = `node group ${quote(group.name)}`;
  if (!GROUP_NAME.test(group.name))
    return {
      results: {},
      problems: [`${title}: not usable in a ConfigMap key; use up to 63 letters, digits and dashes`],
    };

  const files: [key: string, render: (reservation: Reservation) => string][] = [
    [`${group.name}.json`, (reservation) => `${JSON.stringify(summarizeReservation(reservation), undefined, 2)}\n`],
    ...MANIFEST_FORMATS.map((format): (typeof files)[number] => [
      `${group.name}.${format}.yaml`,
      (reservation) => toYaml(reservationManifest(format, reservation)),
    ]),
  ];
  const calculation = calculateGroup(group, instanceTypes);
  if (calculation.ok) {
    const { reservation } = calculation;
    const rendered = files.map(([key, render]) => [key, render(reservation)] as const);
    const results = Object.fromEntries(
      rendered.map(([key, text]) => [
        key,
        last[key] === text + RELEASED_TALOS_TAIL ? text + RELEASED_TALOS_TAIL : text,
      ]),
    );
    const isHalfKnown = (reservation.memory === undefined) !== (reservation.cpu === undefined);
    return { results, problems: isHalfKnown ? [`${title}: ${HALF_KNOWN}`] : [] };
  }
  const causes = calculation.problems.map((problem) => describeReserveProblem({ ...problem, group: undefined }));
  const kept = Object.entries(last).filter(([key]) => files.some(([own]) => own === key));
  return { results: Object.fromEntries(kept), problems: [`${title}: ${causes.join(' | ')}`] };
}
