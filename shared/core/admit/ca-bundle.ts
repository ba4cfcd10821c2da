// Each replica makes a key of its own, which never leaves its memory, and adds its certificate to the webhook's caBundle.
import * as z from 'zod';
import { listOf } from '../kube/objects.js';

const clientConfigSchema = z.looseObject({
  caBundle: z.string().optional(),
  url: z.url().optional(),
  service: z.looseObject({ name: z.string(), namespace: z.string() }).optional(),
});
export const webhooksSchema = z
  .object({ webhooks: listOf(z.looseObject({ clientConfig: clientConfigSchema })) })
  .transform(({ webhooks }) => webhooks);
export type Webhooks = z.infer<typeof webhooksSchema>;

/** The oldest make way. A replica that still runs then adds its own again. */
const MAX_CERTIFICATES = 32;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The names under which the API server calls these webhooks. */
export function hostsOf(webhooks: Webhooks): string[] {
  const hosts = webhooks.flatMap(({ clientConfig: { service, url } }) =>
    service ? `${service.name}.${service.namespace}.svc` : url ? new URL(url).hostname : [],
  );
  return [...new Set(hosts)].sort();
}

/** The webhooks once each trusts this certificate. Undefined where all do already. */
export function trusting(webhooks: Webhooks, certificate: string): Webhooks | undefined {
  const own = certificate.replaceAll('\r', '').trim();
  const next = webhooks.map((webhook) => {
    const known: string[] = atob(webhook.clientConfig.caBundle ?? '').match(CERTIFICATE) ?? [];
    if (known.includes(own)) return webhook;
    const caBundle = btoa(`${[...known, own].slice(-MAX_CERTIFICATES).join('\n')}\n`);
    return { ...webhook, clientConfig: { ...webhook.clientConfig, caBundle } };
  });
  return next.every((webhook, index) => webhook === webhooks[index]) ? undefined : next;
}
