import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Background } from '../processes.js';
import type { LabPrograms } from './programs.js';

/** As the guest sees them. init.sh has the first too. */
export const KUBELET_ADDRESS = '10.0.2.15:10250';
export const API_ADDRESS = '10.0.2.100:6443';

export const MEMORY_MI = 2048;
export const CPUS = 1;

const KERNEL_FLAGS = [
  'root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1',
  // These save time under emulation.
  'mitigations=off norandmaps nokaslr cryptomgr.notests init_on_alloc=0 tsc=reliable nowatchdog',
  'transparent_hugepage=madvise',
];

export interface Wiring {
  readonly disk: string;
  /** Ports on the host's loopback. */
  readonly apiPort: number;
  readonly kubeletPort: number;
}

/** A QEMU machine under software emulation, so it needs no KVM and no root. */
export class Guest {
  private readonly qemu: Background;
  private readonly consoleFile: string;

  constructor({ qemu, debian, kernelVersion }: LabPrograms, { disk, apiPort, kubeletPort }: Wiring) {
    this.consoleFile = `${disk}.console`;
    // restrict=on drops all traffic but that of the two forwards.
    const network = [
      'user,id=net,restrict=on,ipv6=off',
      `guestfwd=tcp:${API_ADDRESS}-cmd:'${join(debian, 'bin/busybox')}' nc 127.0.0.1 ${apiPort}`,
      `hostfwd=tcp:127.0.0.1:${kubeletPort}-${KUBELET_ADDRESS}`,
    ];
    const args = [
      ['-accel', 'tcg', '-cpu', 'qemu64,+rdrand', '-smp', `${CPUS}`, '-m', `${MEMORY_MI}`],
      ['-nodefaults', '-display', 'none', '-no-reboot', '-serial', `file:${this.consoleFile}`],
      ['-kernel', join(debian, `boot/vmlinuz-${kernelVersion}`), '-append', KERNEL_FLAGS.join(' ')],
      // The kernel has NVMe built in, which spares an initramfs.
      ['-drive', `file=${disk},if=none,id=disk,format=raw,cache=unsafe`, '-device', 'nvme,drive=disk,serial=lab'],
      ['-netdev', network.join(), '-device', 'virtio-net-pci,netdev=net,romfile='],
      ['-chardev', 'stdio,id=shell', '-device', 'virtio-serial-pci', '-device', 'virtserialport,chardev=shell'],
    ];
    this.qemu = new Background(qemu, args.flat(), { stdio: 'pipe' });
    // A write to a guest that has ended is reported by `until`.
    this.qemu.child.stdin?.on('error', () => undefined);
  }

  /** Polls until `probe` gives something. It fails with the guest's console, at once if the guest has ended. */
  async until<T>(what: string, probe: () => T | undefined | false | Promise<T | undefined | false>): Promise<T> {
    try {
      return await this.qemu.until(what, probe, 240);
    } catch (cause) {
      const printed = existsSync(this.consoleFile) ? readFileSync(this.consoleFile, 'utf8') : '';
      throw new Error(`The guest's console:\n${printed.slice(-3000)}`, { cause });
    }
  }

  /** Runs a shell command in the booted guest, and gives what it printed. */
  async run(command: string): Promise<string> {
    const mark = randomUUID();
    const answer = new RegExp(`${mark}\n(.*)${mark} (\\d+)\n`, 's');
    this.qemu.child.stdin?.write(`echo ${mark}; (${command}) </dev/null; echo ${mark} $?\n`);
    const [, output = '', code] = await this.until(command, () => answer.exec(this.qemu.output) ?? undefined);
    if (code !== '0') throw new Error(`"${command}" ended with ${code} in the guest: ${output}`);
    return output;
  }

  async stop(): Promise<void> {
    await this.qemu.stop();
  }
}
