import * as z from 'zod';
import { DEFAULTED_ANNOTATION } from '../core/identity.js';
import { groupOf, infoOf, type Kind } from '../core/kube/kinds.js';
import { parseAnswer, pathOf } from './api-cluster.js';
import type { Call } from './api-error.js';
import { type KubeObject, kubeObjectSchema, type Ref } from './cluster.js';
import type { Transport } from './transport.js';

/** Flux removes what other managers add to a template, which would restart the pods a second time. */
const RESTART_MANAGER = 'flux-client-side-apply';
const OWN = 'fieldManager=headroom';
const DRY_RUN = `${OWN}&dryRun=All`;

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

export type Right = Call & { readonly kind: Kind };

/** The uid keeps a write from landing on a namesake. */
interface Instance extends Ref {
  readonly uid: string | undefined;
}

/** The calls that only a rollout makes. They are not on `Cluster`, so that no function can make them. */
export class PodActions {
  constructor(private readonly transport: Transport) {}

  async isAllowed({ verb, kind, namespace, subresource }: Right): Promise<boolean> {
    const { apiVersion, plural } = infoOf(kind);
    const call: Call = { verb: 'create', kind: 'SelfSubjectAccessReview' };
    const resourceAttributes = { verb, group: groupOf(apiVersion), resource: plural, subresource, namespace };
    const answer = await this.transport.text({ call, path: pathOf(call), body: { spec: { resourceAttributes } } });
    return parseAnswer(call, reviewSchema, answer).status.allowed;
  }

  /** The pod as admission would leave it. */
  tryCreate(namespace: string, pod: object): Promise<KubeObject> {
    return this.send({ verb: 'create', kind: 'Pod', namespace }, DRY_RUN, pod);
  }

  /** The patch is empty: LimitRanger fills in a resize as it does a new pod. */
  resize({ namespace, name, uid }: Instance, { dryRun = false } = {}): Promise<KubeObject> {
    const call: Call = { verb: 'patch', kind: 'Pod', namespace, name, subresource: 'resize' };
    return this.send(call, dryRun ? DRY_RUN : OWN, { metadata: { uid } });
  }

  async markDefaulted({ namespace, name, uid }: Instance, containers: readonly string[]): Promise<void> {
    const metadata = { uid, annotations: { [DEFAULTED_ANNOTATION]: containers.join(',') } };
    await this.send({ verb: 'patch', kind: 'Pod', namespace, name }, OWN, { metadata });
  }

  async restart(deployment: Ref & { readonly resourceVersion: string | undefined }, now: Date): Promise<void> {
    const { namespace, name, resourceVersion } = deployment;
    const annotations = { 'kubectl.kubernetes.io/restartedAt': now.toISOString() };
    await this.send({ verb: 'patch', kind: 'Deployment', namespace, name }, `fieldManager=${RESTART_MANAGER}`, {
      metadata: { resourceVersion },
      spec: { template: { metadata: { annotations } } },
    });
  }

  /** Fails with 429 while a budget or an operator's webhook says no. */
  async evict({ namespace, name, uid }: Instance): Promise<void> {
    const call: Call = { verb: 'create', kind: 'Pod', namespace, name, subresource: 'eviction' };
    const deleteOptions = { preconditions: { uid } };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
    await this.transport.text({ call, path: `${pathOf(call)}/eviction`, body, reportsBusy: true });
  }

  private async send(call: Call, search: string, body: object): Promise<KubeObject> {
    const path = `${pathOf(call)}${call.subresource ? `/${call.subresource}` : ''}?${search}`;
    return parseAnswer(call, kubeObjectSchema, await this.transport.text({ call, path, body }));
  }
}
