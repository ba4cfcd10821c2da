import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type * as z from 'zod';
import { InputError, messageOf, quote } from '../../core/base/errors.js';
import { parseWith } from '../../core/base/json.js';
import { decodeText } from '../../core/base/text.js';
import type { KubeconfigSource } from './kubeconfig.js';
import {
  type ClusterEntry,
  clusterSchema,
  contextSchema,
  kubeconfigSchema,
  type UserEntry,
  userSchema,
} from './schema.js';

/** An entry's paths are relative to the folder of the file that holds it. */
export type InFolder<T> = T & { readonly folder: string };

/** The cluster and the user that a kubeconfig, or the pod, says to use. */
export interface KubeContext extends Pick<KubeconfigSource, 'loginSeconds'> {
  /** For messages. */
  readonly where: string;
  /** The cluster's name in the kubeconfig. A pod does not know it. */
  readonly name: string | undefined;
  readonly server: URL;
  readonly cluster: InFolder<ClusterEntry>;
  readonly user: InFolder<UserEntry>;
}

type Kubeconfig = z.infer<typeof kubeconfigSchema> & { readonly file: string };

export async function readContext({ files, context, loginSeconds }: KubeconfigSource): Promise<KubeContext> {
  const configs = files.length === 0 ? [podKubeconfig()] : await Promise.all(files.map(readKubeconfig));
  const where = files.length === 0 ? "the pod's service account" : `the kubeconfig ${files.join(', ')}`;

  const name = context ?? configs.find((config) => config['current-context'])?.['current-context'];
  const chosen = findEntry(configs, 'context', name, contextSchema);
  if (!chosen) {
    const known = contextNamesIn(configs).join(', ') || 'none';
    throw new InputError(
      `${where} has no ${name ? `context ${quote(name)}` : 'current context'}; pass --context (it has: ${known})`,
    );
  }
  const cluster = findEntry(configs, 'cluster', chosen.cluster, clusterSchema);
  if (!cluster?.server || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new InputError(
      `${where} gives no server URL for the cluster ${quote(chosen.cluster ?? '')}; set its "server"`,
    );
  }
  const user = findEntry(configs, 'user', chosen.user, userSchema) ?? { ...userSchema.parse({}), folder: '' };
  return {
    where,
    name: files.length === 0 ? undefined : chosen.cluster,
    server: new URL(cluster.server),
    cluster,
    user,
    loginSeconds,
  };
}

export async function readContextNames({ files }: KubeconfigSource): Promise<string[]> {
  return contextNamesIn(await Promise.all(files.map(readKubeconfig)));
}

function contextNamesIn(configs: readonly Kubeconfig[]): string[] {
  return [...new Set(configs.flatMap(({ contexts }) => contexts.flatMap((each) => each?.name ?? [])))];
}

/** As in kubectl, the first file to name something wins. KubeConfig's own merge throws. */
function findEntry<T>(
  configs: readonly Kubeconfig[],
  kind: 'context' | 'cluster' | 'user',
  name: string | undefined,
  schema: z.ZodType<T>,
): InFolder<T> | undefined {
  for (const config of configs) {
    const entry = config[`${kind}s`].find((each) => each?.name === name);
    if (!entry) continue;
    const parsed = parseWith(schema, entry[kind] ?? {});
    if (parsed.ok) return { ...parsed.value, folder: resolve(dirname(config.file)) };
    throw new InputError(`the kubeconfig ${config.file} has a bad ${kind} ${quote(name ?? '')}; fix ${parsed.problem}`);
  }
  return undefined;
}

/** KubeConfig's `loadFromFile` would drop `tokenFile`, `as-groups` and more, and read the token files of unused users. */
async function readKubeconfig(file: string): Promise<Kubeconfig> {
  // A pod has no kubeconfig, and so does not load the YAML parser.
  const { parseDocuments } = await import('../../files/read-files.js');
  try {
    const { documents, problems } = parseDocuments(decodeText(readFileSync(file)), file);
    // Only the line: the parser's message quotes the file, secrets and all.
    if (problems[0]) throw new Error(`it is not valid YAML or JSON; fix line ${problems[0].line ?? 1}`);
    const parsed = parseWith(kubeconfigSchema, documents[0]?.value ?? {});
    if (!parsed.ok) throw new Error(parsed.problem);
    return { ...parsed.value, file };
  } catch (error) {
    throw new InputError(`the kubeconfig ${file} cannot be read: ${messageOf(error)}`);
  }
}

function podKubeconfig(): Kubeconfig {
  const config = new KubeConfig();
  config.loadFromCluster();
  return { ...kubeconfigSchema.parse(JSON.parse(config.exportConfig())), file: '' };
}
