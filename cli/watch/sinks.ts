// Where `headroom watch` sends its events, from its flags and from the variables that Knative gives a source.
import * as z from 'zod';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { InputError } from '../../shared/core/base/errors.js';
import { parseJson } from '../../shared/core/base/json.js';
import { sinkHandler } from '../../shared/server/deliver.js';
import { encodeHeader } from '../../shared/server/wire.js';
import type { MessageHandler } from '../../shared/server/message.js';
import type { FunctionName } from '../../shared/reconcile/function-spec.js';

export interface Sink {
  readonly functions: readonly FunctionName[];
  /** Undefined for the functions in this process. */
  readonly receive: MessageHandler | undefined;
}

const MAIN_NAMES = MAIN_FUNCTIONS.map(({ name }) => name);
const ATTRIBUTES = ['specversion', 'id', 'source', 'type', 'subject', 'time', 'datacontenttype', 'dataschema'];

const overridesSchema = z.object({
  extensions: z
    .record(
      z
        .string()
        .regex(/^[a-z0-9]+$/i, "an extension's name has only letters and digits")
        .refine((name) => !ATTRIBUTES.includes(name.toLowerCase()), 'not an extension'),
      z.string(),
    )
    .nullish(),
});

/** `--sink` wins over K_SINK. With K_SINK, a function that has a variable of its own gets its events there instead. */
export function sinksFor(flag: string | undefined, only: FunctionName | undefined, env: NodeJS.ProcessEnv): Sink[] {
  const served = only === undefined ? MAIN_NAMES : [only];
  if (flag !== undefined) return [{ functions: served, receive: sinkHandler(flag) }];
  if (!env.K_SINK) return [{ functions: served, receive: undefined }];

  const extensions = extensionsIn(env.K_CE_OVERRIDES);
  const sinkAt = (variable: string, functions: readonly FunctionName[], ca?: string): Sink => {
    const receive = sinkHandler(env[variable] ?? '', { title: variable, ca });
    return { functions, receive: ({ headers, body }) => receive({ headers: { ...headers, ...extensions }, body }) };
  };
  const variableOf = (name: FunctionName): string => `HEADROOM_SINK_${name.toUpperCase()}`;
  const apart = (only === undefined ? [...MAIN_NAMES, 'reserve' as const] : []).filter((name) => env[variableOf(name)]);
  const rest = served.filter((name) => !apart.includes(name));
  return [
    ...(rest.length > 0 ? [sinkAt('K_SINK', rest, env.K_CA_CERTS || undefined)] : []),
    ...apart.map((name) => sinkAt(variableOf(name), [name])),
  ];
}

/** As headers. Knative sets the variable to nothing where there are none. */
function extensionsIn(text: string | undefined): Record<string, string> {
  const parsed = parseJson(overridesSchema, text || '{}');
  if (!parsed.ok)
    throw new InputError(`K_CE_OVERRIDES must be like {"extensions":{"name":"value"}}: ${parsed.problem}`);
  const entries = Object.entries(parsed.value.extensions ?? {});
  return Object.fromEntries(entries.map(([name, value]) => [`ce-${name.toLowerCase()}`, encodeHeader(value)]));
}
