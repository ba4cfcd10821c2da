import { compareText } from '../base/text.js';

/** The object that a verdict or a finding is about. */
export interface ObjectRef {
  /** Empty for a Node. */
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
}

export function objectKey({ namespace, kind, name }: ObjectRef): string {
  return JSON.stringify([namespace, kind, name]);
}

/** Such as "Deployment storage/volume-controller". */
export function describeObject({ namespace, kind, name }: ObjectRef): string {
  return `${kind} ${namespace === '' || kind === 'Namespace' ? '' : `${namespace}/`}${name}`;
}

export function compareObjects(a: ObjectRef, b: ObjectRef): number {
  return compareText(a.namespace, b.namespace) || compareText(a.kind, b.kind) || compareText(a.name, b.name);
}
