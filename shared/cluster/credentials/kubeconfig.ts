import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { InputError } from '../../core/base/errors.js';

export interface ClusterFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  /** How long an exec plugin may take. Without it there is no limit, as in kubectl. */
  readonly loginSeconds?: number | undefined;
}

export interface KubeconfigSource extends Pick<ClusterFlags, 'loginSeconds'> {
  /** In order of precedence. None means the pod's own service account. */
  readonly files: readonly string[];
  readonly context: string | undefined;
}

/** Looks where kubectl looks, but fails where kubectl would fall back to localhost:8080. */
export function locateKubeconfig(flags: ClusterFlags, env: NodeJS.ProcessEnv): KubeconfigSource {
  const how = { context: flags.context || undefined, loginSeconds: flags.loginSeconds };
  if (flags.kubeconfig) {
    if (existsSync(flags.kubeconfig)) return { files: [flags.kubeconfig], ...how };
    throw new InputError(`the kubeconfig ${flags.kubeconfig} does not exist; check --kubeconfig`);
  }
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter((file) => file !== '');
  const candidates = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0 || (env.KUBERNETES_SERVICE_HOST && listed.length === 0)) return { files, ...how };
  throw new InputError(`no kubeconfig at ${candidates.join(' or ')}; pass --kubeconfig FILE or set KUBECONFIG`);
}
