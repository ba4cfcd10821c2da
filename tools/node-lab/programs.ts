import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, howToGet, KUBELET, locate } from '../control-plane/binaries.js';
import { unpackDebian } from '../control-plane/debian.js';

const GUEST_PACKAGES = ['linux-image-6.12-cloud-amd64', 'containerd', 'runc', 'busybox-static', 'libc6', 'libseccomp2'];

export interface LabPrograms {
  readonly qemu: string;
  readonly mke2fs: string;
  /** Only ever copied into the guest. */
  readonly kubelet: string;
  /** The folder of the guest's unpacked packages. */
  readonly debian: string;
  readonly kernelVersion: string;
}

/** Fetches what goes into the guest, and throws if the host lacks a program. */
export function locateLabPrograms(): LabPrograms {
  const qemu = findProgram('qemu-system-x86_64');
  const mke2fs = findProgram('mke2fs') ?? findProgram('mke2fs', ['/usr/sbin', '/sbin']);
  if (!qemu || !mke2fs || !findProgram('xz'))
    throw new Error("The node lab needs Debian's qemu-system-x86, e2fsprogs and xz-utils.");
  const kubelet = locate(KUBELET)?.kubelet;
  if (!kubelet) throw new Error(howToGet(KUBELET));
  const debian = unpackDebian('node-lab', GUEST_PACKAGES);
  const [kernelVersion] = readdirSync(join(debian, 'lib/modules'));
  if (!kernelVersion) throw new Error(`${debian} holds no kernel. Remove that folder to fetch it again.`);
  return { qemu, mke2fs, kubelet, debian, kernelVersion };
}
