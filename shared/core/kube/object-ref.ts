import { compareText } from '../base/text.js';

/** The object that a verdict or a finding is about. */
export interface Subject {
  /** Empty for a Node. */
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
}

export function subjectKey({ namespace, kind, name }: Subject): string {
  return JSON.stringify([namespace, kind, name]);
}

/** Such as "Deployment storage/volume-controller". */
export function describeSubject({ namespace, kind, name }: Subject): string {
  return `${kind} ${namespace === '' || kind === 'Namespace' ? '' : `${namespace}/`}${name}`;
}

export function compareSubjects(a: Subject, b: Subject): number {
  return compareText(a.namespace, b.namespace) || compareText(a.kind, b.kind) || compareText(a.name, b.name);
}
