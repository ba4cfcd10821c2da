import { messageOf } from '../core/base/errors.js';
import { formatTime } from '../core/base/text.js';
import type { Notice, Reason } from '../core/protect/reasons.js';
import type { Context } from './context.js';
import type { ReserveReason } from './outcome.js';

export interface InvolvedObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  /** Where the Event lives. For a Namespace, itself. */
  readonly namespace: string;
  readonly uid: string | undefined;
}

const MESSAGE_LENGTH = 1024;

/** Records a Kubernetes Event. Failing to is logged and fails nothing. */
export async function recordEvent(
  context: Context,
  subject: InvolvedObject,
  { type, reason, message }: Notice<Reason | ReserveReason>,
): Promise<void> {
  const timestamp = formatTime(context.now().getTime());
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
