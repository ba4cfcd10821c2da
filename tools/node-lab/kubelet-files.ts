import { loopbackCertificate } from '../certificate.js';
import type { Access } from '../control-plane/admin-client.js';
import type { Files } from './disk.js';
import { API_ADDRESS } from './guest.js';

export const STATIC_PODS = '/etc/kubelet/static';

/** The lab's own settings are a drop-in, so that the kubelet reads `config` exactly as it was given. */
export async function kubeletFiles(config: string, { ca, token }: Access): Promise<Files> {
  // The kubelet would make an RSA key, which is slow under emulation.
  const { cert, key } = await loopbackCertificate();
  const cluster = {
    server: `https://${API_ADDRESS}`,
    'tls-server-name': 'localhost',
    'certificate-authority-data': Buffer.from(ca).toString('base64'),
  };
  return {
    'etc/kubelet/config.yaml': config,
    'etc/kubelet/tls.crt': cert,
    'etc/kubelet/tls.key': key,
    'etc/kubelet/conf.d/lab.conf': JSON.stringify({
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      cgroupDriver: 'cgroupfs',
      staticPodPath: STATIC_PODS,
      makeIPTablesUtilChains: false,
      tlsCertFile: '/etc/kubelet/tls.crt',
      tlsPrivateKeyFile: '/etc/kubelet/tls.key',
      // Its port is open on the host's loopback, so it serves statistics there, but no exec.
      authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
      authorization: { mode: 'AlwaysAllow' },
      enableDebuggingHandlers: false,
    }),
    'etc/kubelet/kubeconfig': JSON.stringify({
      clusters: [{ name: 'lab', cluster }],
      users: [{ name: 'lab', user: { token } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
      'current-context': 'lab',
    }),
  };
}
