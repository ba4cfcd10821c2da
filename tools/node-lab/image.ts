import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The guest's only image, for sandboxes and workloads alike. It sleeps, unless a command names `/busybox`. */
export const IMAGE = 'example.invalid/app:latest';

const tar = (folder: string): Buffer => execFileSync('tar', ['-cC', folder, '.'], { maxBuffer: Infinity });

/** An OCI archive of a static busybox, put together in `folder`. */
export function buildImage(busybox: string, folder: string): Buffer {
  const layout = join(folder, 'layout');
  mkdirSync(join(layout, 'blobs/sha256'), { recursive: true });
  const blob = (type: string, content: Buffer | object): { mediaType: string; digest: string; size: number } => {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const hash = createHash('sha256').update(bytes).digest('hex');
    writeFileSync(join(layout, 'blobs/sha256', hash), bytes);
    return { mediaType: `application/vnd.oci.image.${type}`, digest: `sha256:${hash}`, size: bytes.length };
  };
  cpSync(busybox, join(folder, 'layer/sleep'));
  symlinkSync('sleep', join(folder, 'layer/busybox'));
  const layer = blob('layer.v1.tar', tar(join(folder, 'layer')));
  const config = blob('config.v1+json', {
    architecture: 'amd64',
    os: 'linux',
    config: { Entrypoint: ['/sleep', '86400'] },
    rootfs: { type: 'layers', diff_ids: [layer.digest] },
  });
  const manifest = blob('manifest.v1+json', { schemaVersion: 2, config, layers: [layer] });
  const manifests = [{ ...manifest, annotations: { 'io.containerd.image.name': IMAGE } }];
  writeFileSync(join(layout, 'index.json'), JSON.stringify({ schemaVersion: 2, manifests }));
  writeFileSync(join(layout, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
  return tar(layout);
}
