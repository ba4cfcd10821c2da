import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { inCheckout } from '../manifests.js';
import { buildImage, IMAGE } from './image.js';
import type { LabPrograms } from './programs.js';

/** Contents by path in the guest. */
export type Files = Readonly<Record<string, string | Buffer>>;

const PROGRAMS = [
  'bin/busybox',
  'usr/bin/containerd',
  'usr/bin/containerd-shim-runc-v2',
  'usr/bin/ctr',
  'usr/sbin/runc',
];
const LIBRARIES = ['lib/x86_64-linux-gnu', 'usr/lib/x86_64-linux-gnu/libseccomp.so.2'];
const MODULES = ['fs/overlayfs/overlay', 'net/core/failover', 'drivers/net/net_failover', 'drivers/net/virtio_net'];

const SYSTEM_FILES: Files = {
  'etc/passwd': 'root:x:0:0::/:/bin/sh\n',
  'etc/group': 'root:x:0:\n',
  'etc/hosts': '127.0.0.1 localhost\n',
  'etc/resolv.conf': '',
  'etc/machine-id': `${'1'.repeat(32)}\n`,
  // Headroom tells the version of the OOM handler from the Node's osImage.
  'etc/os-release': 'PRETTY_NAME="Talos (v1.13.9)"\n',
  // The node is not Ready without one. Pods on the host's network never call the plugin.
  'etc/cni/net.d/lab.conflist': JSON.stringify({ cniVersion: '0.3.1', name: 'lab', plugins: [{ type: 'loopback' }] }),
  'etc/containerd/config.toml': `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${IMAGE}"
disable_apparmor = true
`,
};

/** Writes the guest's root file system into `folder`, and gives the disk's path. */
export function buildDisk(
  { debian, kernelVersion, kubelet, mke2fs }: LabPrograms,
  files: Files,
  folder: string,
): string {
  const [root, disk] = [join(folder, 'root'), join(folder, 'disk.img')];
  const copy = (from: string, to: string): void => cpSync(from, join(root, to), { recursive: true, dereference: true });
  copy(inCheckout('tools/node-lab/init.sh'), 'init');
  copy(kubelet, 'bin/kubelet');
  for (const path of PROGRAMS) copy(join(debian, path), `bin/${basename(path)}`);
  for (const path of LIBRARIES) copy(join(debian, path), path);
  copy(join(debian, 'lib/x86_64-linux-gnu/ld-linux-x86-64.so.2'), 'lib64/ld-linux-x86-64.so.2');

  const modules = MODULES.map((path): [string, Buffer] => [
    `modules/${basename(path)}.ko`,
    execFileSync('xz', ['-dc', join(debian, 'lib/modules', kernelVersion, 'kernel', `${path}.ko.xz`)]),
  ]);
  const image = buildImage(join(debian, 'bin/busybox'), join(folder, 'image'));
  for (const [path, content] of [...modules, ...Object.entries({ ...SYSTEM_FILES, 'image.tar': image, ...files })]) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  // The file is sparse, and large enough that the kubelet never evicts for disk space.
  execFileSync(mke2fs, ['-q', '-t', 'ext4', '-O', '^has_journal', '-d', root, disk, '8G']);
  rmSync(root, { recursive: true });
  return disk;
}
