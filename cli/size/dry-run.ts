import pMap from 'p-map';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { ApiError, isDenial } from '../../shared/cluster/api-error.js';
import { PodActions } from '../../shared/cluster/pod-actions.js';
import { parseObject } from '../../shared/cluster/read.js';
import type { PodSource } from '../../shared/core/analysis/pod-source.js';
import { groupWorkloads } from '../../shared/core/analysis/workload-group.js';
import { groupBy } from '../../shared/core/base/group-by.js';
import { count } from '../../shared/core/base/text.js';
import { objectKey } from '../../shared/core/kube/object-ref.js';
import { templateSchemaOf } from '../../shared/core/kube/pod-template.js';
import { isWorkloadKind } from '../../shared/core/kube/workload.js';
import { isRaise } from '../../shared/core/size/entries.js';
import { podWithProposals } from '../../shared/core/size/proposed-pod.js';
import type { SizedContainer, SizeReport } from '../../shared/core/size/size.js';

const PARALLEL = 8;

const workloadKey = ({ namespace, workload }: SizedContainer): string => objectKey({ namespace, ...workload });

/** Skips the raises for which a policy would deny a pod. admit could not know, and the workload would get no new pods. */
export async function withoutDenied(
  cluster: ApiCluster,
  report: SizeReport,
  sources: readonly PodSource[],
): Promise<SizeReport> {
  const raises = groupBy(report.containers.filter(isRaise), workloadKey);
  const namespaces = new Set(report.containers.map(({ namespace }) => namespace));
  const groups = groupWorkloads(sources.filter(({ namespace }) => namespaces.has(namespace)));
  const denials = new Map<string, string | undefined>();
  const failures: string[] = [];
  await pMap(
    groups,
    async (group) => {
      const own = raises.get(objectKey(group));
      try {
        if (own) denials.set(objectKey(group), await denialOf(cluster, group.pods[0] ?? group.model, own));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        failures.push(error.message);
      }
    },
    { concurrency: PARALLEL },
  );
  const containers = report.containers.map((each) => {
    const denial = isRaise(each) && denials.get(workloadKey(each));
    return denial
      ? { ...each, proposed: '', note: '', skipped: `Denied: it needs ${each.proposed}, but ${denial}` }
      : each;
  });
  const unknown = `it is not known whether policies allow the raises of ${count(failures.length, 'workload')}`;
  const gaps = failures.slice(0, 1).map((cause) => ({ message: `${unknown}: ${cause}` }));
  return { ...report, containers, gaps: [...report.gaps, ...gaps] };
}

/** Throws where the server cannot tell, as where it would refuse the pod without the raises too. */
async function denialOf(
  cluster: ApiCluster,
  source: PodSource,
  raises: readonly SizedContainer[],
): Promise<string | undefined> {
  const { kind, namespace, controller } = source;
  const object = isWorkloadKind(kind) && (await cluster.get(kind, source));
  if (!object) return undefined;
  const template = parseObject(kind, templateSchemaOf(kind), object);
  const tryWith = (some: readonly SizedContainer[]): Promise<unknown> =>
    new PodActions(cluster.transport).tryCreate(namespace, podWithProposals(source, template, some), controller?.kind);
  try {
    return void (await tryWith(raises));
  } catch (error) {
    if (!(error instanceof ApiError && isDenial(error))) throw error;
    await tryWith([]);
    return error.detail;
  }
}
