import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import type { KubeObject } from '../../shared/cluster/cluster.js';
import { parseJson } from '../../shared/core/base/json.js';

export interface Access {
  readonly server: string;
  /** PEM. */
  readonly ca: string;
  readonly token: string;
}

export interface Reply {
  readonly status: number;
  readonly body: unknown;
}

const discoverySchema = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});
type Resource = z.infer<typeof discoverySchema>['resources'][number];

/** A bare client for setting a scene and checking it. It shares no code with the client under test. */
export class AdminClient {
  private readonly agent = new Agent({ keepAlive: true });
  private readonly resources = new Map<string, Resource>();

  constructor(private readonly access: Access) {}

  async send(method: string, path: string, body?: unknown, contentType?: string): Promise<Reply> {
    const { status, text } = await this.sendText(
      method,
      path,
      body === undefined ? '' : JSON.stringify(body),
      contentType,
    );
    const json = parseJson(z.unknown(), text);
    return { status, body: json.ok ? json.value : text };
  }

  async sendText(
    method: string,
    path: string,
    body = '',
    contentType?: string,
  ): Promise<{ status: number; text: string }> {
    const headers = {
      authorization: `Bearer ${this.access.token}`,
      'content-type': contentType ?? (method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'),
      'content-length': Buffer.byteLength(body),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request(this.access.server + path, { method, headers, agent: this.agent, ca: this.access.ca }, resolve)
        .on('error', reject)
        .end(body),
    );
    return { status: response.statusCode ?? 0, text: await text(response) };
  }

  /** Like `send`, but anything other than success throws. */
  async must(method: string, path: string, body?: unknown, contentType?: string): Promise<unknown> {
    const reply = await this.send(method, path, body, contentType);
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  /** The path of an object's collection. Waits for a CRD that was only just created. */
  async collectionOf({ apiVersion = 'v1', kind, metadata }: KubeObject): Promise<string> {
    const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    for (let attempt = 0; attempt < 200; attempt++) {
      const resource = this.resources.get(`${root}/${kind}`);
      if (resource)
        return `${root}${resource.namespaced && metadata.namespace ? `/namespaces/${metadata.namespace}` : ''}/${resource.name}`;
      if (attempt > 0) await sleep(50);
      const listed = discoverySchema.safeParse((await this.send('GET', root)).body).data?.resources ?? [];
      for (const each of listed.filter(({ name }) => !name.includes('/')))
        this.resources.set(`${root}/${each.kind}`, each);
    }
    throw new Error(`${apiVersion} ${kind} is not served`);
  }

  /** Server-side apply with strict validation, in order. */
  async apply(...objects: readonly KubeObject[]): Promise<void> {
    for (const object of objects) {
      const path = `${await this.collectionOf(object)}/${object.metadata.name}?fieldManager=setup&force=true&fieldValidation=Strict`;
      await this.must('PATCH', path, object, 'application/apply-patch+yaml');
    }
  }

  close(): void {
    this.agent.destroy();
  }
}
