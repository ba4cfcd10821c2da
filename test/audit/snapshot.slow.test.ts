import { beforeAll, describe, expect, it } from 'vitest';
import { headroom } from '../support/cli.js';
import { hasReference } from '../support/reference.js';
import { loadSnapshot, SNAPSHOT_CRDS, SNAPSHOT_FILES, snapshotFacts } from '../support/snapshot.js';
import { describeOnServer } from '../support/world.js';
import { statusesIn } from './support.js';

const readersOfTheLimit = ({ namespaces }) =>
  Object.entries(namespaces).flatMap(([namespace, { limitFreeWorkloads }]) =>
    limitFreeWorkloads
      .filter((workload) => JSON.stringify(workload).includes('envFromMemoryLimit'))
      .map(({ kind, name }) => ({ rule: 'downward-api-memory', namespace, kind, name })),
  );

/** It has no request, so at 512Mi its autoscaler would keep its limit at only 16 times the recommendation. */
const SCALED_DOWN = {
  rule: 'vpa-scales-default',
  namespace: 'cozy-vertical-pod-autoscaler',
  kind: 'Deployment',
  name: 'vertical-pod-autoscaler-recommender',
};

function agreesWithTheFacts(audit, stderr = '') {
  it.each(['32Gi', '4Gi', '512Mi', '128Mi'])('finds the totals and the blockers at %s', async (limit) => {
    const facts = snapshotFacts();
    const expected = (field, rule) =>
      Object.entries(facts[field][limit]).flatMap(([namespace, blockers]) =>
        blockers.map(({ kind, name, container }) => ({ rule, namespace, kind, name, ...(container && { container }) })),
      );
    const blockers = [
      ...expected('blockers', 'request-above-default'),
      ...expected('podLimitBelowDefault', 'pod-limit-below-default'),
      ...readersOfTheLimit(facts),
      ...(limit.endsWith('Mi') ? [SCALED_DOWN] : []),
    ];

    const result = await audit(['--limit', limit, '-o', 'json']);
    const { totals, namespaces, findings } = result.json();
    expect(result).toMatchObject({ code: blockers.length > 0 ? 1 : 0, stderr });
    expect(totals).toEqual({ namespaces: 52, workloads: 113, limitFreeWorkloads: 55, limitFreeContainers: 65 });
    expect(namespaces.map(({ name }) => name)).toEqual(facts.systemNamespaces);
    expect(findings.filter(({ severity }) => severity === 'error')).toMatchObject(blockers);
    expect(namespaces.filter(({ status }) => status !== 'protected')).toMatchObject(
      blockers
        .map(({ namespace, kind, name }) => ({ name: namespace, status: 'held', blockers: [{ kind, name }] }))
        .sort((a, b) => a.name.localeCompare(b.name)),
    );
  });
}

describe.skipIf(!hasReference)('audit on the Cozystack snapshot as files', () => {
  agreesWithTheFacts(
    (args) => headroom(['audit', ...SNAPSHOT_FILES.flatMap((file) => ['-f', file]), ...args]),
    // The snapshot's workloads lack the labels that would tie them to these releases.
    'headroom: 77 sources were not judged in full; pass --render.\n',
  );
});

describeOnServer(
  'audit on the Cozystack snapshot in a cluster',
  { crds: SNAPSHOT_CRDS, skip: !hasReference },
  (world) => {
    beforeAll(() => loadSnapshot(world));
    agreesWithTheFacts((args) => world.headroom(['audit', ...args]));

    it('foretells the reconcile, and writes nothing', async () => {
      const foretold = statusesIn((await world.headroom(['audit', '-o', 'json'])).json());
      expect(world.tap.writes()).toEqual([]);
      expect(statusesIn((await world.headroom(['reconcile', '-o', 'json'])).json())).toEqual(foretold);
    });
  },
);
