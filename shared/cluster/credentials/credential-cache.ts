import { InputError } from '../../core/base/errors.js';
import type { Credentials } from './credentials.js';
import type { KubeconfigSource } from './kubeconfig.js';

/** How soon a rotated token file or an edited kubeconfig is noticed. */
const LIFETIME_MS = 60_000;

/** The credentials in use, loaded with the first request and again when they are old, expired or refused. */
export class CredentialCache {
  private current: Credentials | undefined;
  private freshUntil = 0;
  /** Shared, so that a plugin that is waiting for a login is not started a second time. */
  private loading: Promise<Credentials> | undefined;
  private firstServer: string | undefined;

  constructor(private readonly source: KubeconfigSource) {}

  async get(): Promise<Credentials> {
    if (this.current && Date.now() < this.freshUntil) return this.current;
    return (this.loading ??= this.load().finally(() => (this.loading = undefined)));
  }

  /** For credentials that the server has answered with 401. Naming them keeps a late 401 from dropping newer ones. */
  forget(refused = this.current): void {
    if (refused === this.current) this.current = undefined;
  }

  private async load(): Promise<Credentials> {
    const [{ readContext }, { loadCredentials }] = await Promise.all([
      import('./read-context.js'),
      import('./credentials.js'),
    ]);
    const context = await readContext(this.source);
    this.firstServer ??= context.server.href;
    // `kubectl config use-context` in another terminal must not turn a running process on another cluster.
    if (context.server.href !== this.firstServer) {
      throw new InputError(
        `the kubeconfig no longer points at ${this.firstServer}; start again, with --context to pin it`,
      );
    }
    this.current = await loadCredentials(context, this.current?.fromPlugin);
    this.freshUntil = Math.min(Date.now() + LIFETIME_MS, this.current.fromPlugin?.expiresAt ?? Infinity);
    return this.current;
  }
}
