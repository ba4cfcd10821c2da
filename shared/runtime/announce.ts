import { messageOf } from '../core/errors.js';
import type { Notice } from '../core/explain.js';
import type { Context } from './context.js';

export interface Subject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  /** Where the Event lives. For a Namespace, itself. */
  readonly namespace: string;
  readonly uid: string | undefined;
}

const MESSAGE_LENGTH = 1024;

/** Records a Kubernetes Event. Failing to is logged and fails nothing. */
export async function announce(context: Context, subject: Subject, { type, reason, message }: Notice): Promise<void> {
  const timestamp = `${context.now().toISOString().slice(0, 19)}Z`;
  try {
    await context.cluster.create('Event', {
      metadata: { generateName: 'headroom-', namespace: subject.namespace },
      involvedObject: subject,
      type,
      reason,
      message: message.slice(0, MESSAGE_LENGTH),
      source: { component: 'headroom' },
      firstTimestamp: timestamp,
      lastTimestamp: timestamp,
      count: 1,
    });
  } catch (error) {
    context.log.warn({ namespace: subject.namespace }, `the Event was not recorded: ${messageOf(error)}`);
  }
}
