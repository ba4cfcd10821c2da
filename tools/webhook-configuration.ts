import type { KubeObject } from '../shared/cluster/cluster.js';

/** Sends pod creates to a port on loopback. Unlike the chart's, it fails loudly, so that no outage passes for a result. */
export function webhookConfiguration(name: string, port: number, ca: string, fields: object = {}): KubeObject {
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name },
    webhooks: [
      {
        name: `${name}.example.com`,
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Fail',
        reinvocationPolicy: 'IfNeeded',
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
        clientConfig: { url: `https://127.0.0.1:${port}/admit`, caBundle: Buffer.from(ca).toString('base64') },
        ...fields,
      },
    ],
  };
}
