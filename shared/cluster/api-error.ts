import { type Kind, resourceOf } from '../core/kube/kinds.js';

type ServerPath = '/apis' | '/version';

export function isPath(kind: Call['kind']): kind is ServerPath {
  return kind.startsWith('/');
}

/** What a call is about, as RBAC names it. */
export function targetOf(kind: Call['kind']): string {
  return isPath(kind) ? kind : resourceOf(kind);
}

export interface Call {
  readonly verb: 'get' | 'list' | 'watch' | 'create' | 'patch' | 'delete';
  /** A path where the call asks about the server itself. */
  readonly kind: Kind | ServerPath;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly subresource?: string;
}

/** A failed call. The message names the verb, the resource, the cause and, where there is one, the fix. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  /** `code` is the HTTP status, or 0 when no answer came. */
  constructor(
    readonly call: Call,
    readonly code: number,
    readonly detail: string,
  ) {
    super(`cannot ${describeCall(call)}: ${detail}${fixFor(call, code, detail)}`);
  }
}

function describeCall({ verb, kind, namespace, name, subresource }: Call): string {
  return `${verb} ${targetOf(kind)}${subresource ? `/${subresource}` : ''}${name ? ` ${name}` : ''}${namespace ? ` in ${namespace}` : ''}`;
}

function fixFor({ verb, kind, subresource }: Call, code: number, detail: string): string {
  if (code === 401) return '; the credentials were refused, so log in again or check the kubeconfig';
  if (code === 403 && detail.includes(`cannot ${verb} resource`))
    return `; grant "${verb}" on ${targetOf(kind)}${subresource ? `/${subresource}` : ''} to this account`;
  return '';
}

export function hasCode(error: unknown, code: number): boolean {
  return error instanceof ApiError && error.code === code;
}

/** A policy or a webhook chooses the code of its denial, so only the server's own words tell one. */
export function isDenial({ detail }: ApiError): boolean {
  return /admission webhook ".*" denied the request|ValidatingAdmissionPolicy '.*' (.* )?denied request/.test(detail);
}

/** Whether a write failed because what it was based on has changed, so that reading again is the cure. */
export function isStaleWrite(error: unknown): boolean {
  if (!(error instanceof ApiError) || ['get', 'list', 'watch'].includes(error.call.verb) || isDenial(error))
    return false;
  return error.code === 409 || error.code === 404 || (error.code === 403 && error.detail.includes('being terminated'));
}

/** Whether the server said no, and would say it again. */
export function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && (isDenial(error) || (error.code === 403 && !isStaleWrite(error)));
}

/** A refusal, or a webhook that cannot be reached, which keeps a write out just as long. */
export function isKeptOut(error: unknown): error is ApiError {
  return isRefusal(error) || (error instanceof ApiError && error.detail.includes('failed calling webhook'));
}
