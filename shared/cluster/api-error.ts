import { type Kind, resourceOf } from './kinds.js';

export interface Call {
  readonly verb: 'get' | 'list' | 'watch' | 'create' | 'patch' | 'delete';
  readonly kind: Kind;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

/** A failed call. The message names the verb, the resource, the cause and, where there is one, the mend. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  /** `code` is the HTTP status, or 0 when no answer came. */
  constructor(
    readonly call: Call,
    readonly code: number,
    readonly detail: string,
  ) {
    super(`cannot ${describeCall(call)}: ${detail}${mendFor(call, code, detail)}`);
  }
}

function describeCall({ verb, kind, namespace, name }: Call): string {
  return `${verb} ${resourceOf(kind)}${name ? ` ${name}` : ''}${namespace ? ` in ${namespace}` : ''}`;
}

function mendFor({ verb, kind }: Call, code: number, detail: string): string {
  if (code === 401) return '; the credentials were refused, so log in again or check the kubeconfig';
  if (code === 403 && detail.includes(`cannot ${verb} resource`))
    return `; grant "${verb}" on ${resourceOf(kind)} to this account`;
  return '';
}

export function hasCode(error: unknown, code: number): boolean {
  return error instanceof ApiError && error.code === code;
}

/** Whether a write failed because what it was based on has changed, so that reading again is the cure. */
export function isStaleWrite(error: unknown): boolean {
  if (!(error instanceof ApiError) || ['get', 'list', 'watch'].includes(error.call.verb)) return false;
  return error.code === 409 || error.code === 404 || (error.code === 403 && error.detail.includes('being terminated'));
}
