import * as z from 'zod';
import { listOf, optional } from '../../core/kube/objects.js';

const scalar = z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String);
/** As in Go, an empty text is the same as none. */
const text = scalar.nullish().transform((value) => value || undefined);
const flag = optional(z.boolean());

/** An entry's body is left unread until it is chosen, so that an unused one can be in any state. */
const entries = listOf(optional(z.looseObject({ name: text })));

export const kubeconfigSchema = z.object({
  'current-context': text,
  contexts: entries,
  clusters: entries,
  users: entries,
});

export const contextSchema = z.object({ cluster: text, user: text });

export const clusterSchema = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: listOf(optional(z.object({ name: text, extension: z.unknown().optional() }))),
});

const execSchema = z.object({
  command: z.string().min(1),
  args: listOf(scalar),
  env: listOf(z.object({ name: scalar, value: text })),
  apiVersion: text,
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text.pipe(z.enum(['Never', 'IfAvailable', 'Always']).optional()),
});

export const userSchema = z.object({
  token: text,
  tokenFile: text,
  'token-file': text,
  username: text,
  password: text.transform((value) => value ?? ''),
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  exec: optional(execSchema),
  'auth-provider': optional(z.looseObject({ name: text, config: optional(z.looseObject({})) })),
  as: text,
  'as-uid': text,
  'as-groups': listOf(scalar),
  'as-user-extra': optional(z.record(z.string(), listOf(scalar))),
});

export type ClusterEntry = z.infer<typeof clusterSchema>;
export type UserEntry = z.infer<typeof userSchema>;
export type ExecEntry = z.infer<typeof execSchema>;
