import { Mi } from '../../shared/core/kube/quantity.js';
import { inMebibytes, inMillicores } from '../../shared/core/reserve/amounts.js';
import type { Budget, Reservation } from '../../shared/core/reserve/calculate.js';
import type { Comparison } from '../../shared/core/reserve/compare.js';
import { kubeletArguments } from '../../shared/core/reserve/outputs.js';
import { type Cell, table } from '../output/table.js';
import { type Style, styled } from '../output/terminal.js';

const BAR_WIDTH = 60;

/** Each part has a glyph of its own, so that the bar reads without colour. */
const PARTS: readonly { key: Exclude<keyof Budget, 'node'>; title: string; glyph: string; style: Style }[] = [
  { key: 'kernel', title: 'kernel overhead', glyph: '·', style: 'gray' },
  { key: 'system', title: 'system reserved', glyph: '▓', style: 'blue' },
  { key: 'kube', title: 'kube reserved', glyph: '▒', style: 'cyan' },
  { key: 'eviction', title: 'hard eviction', glyph: '░', style: 'yellow' },
  { key: 'allocatable', title: 'allocatable', glyph: '█', style: 'green' },
];

/** Where the node goes, and the kubelet flags that make it so. */
export function overviewLines(title: string, reservation: Reservation): string[] {
  const { memory, cpu } = reservation;
  const size = `${memory ? inMebibytes(memory.node) : 'unknown'} memory, ${cpu ? inMillicores(cpu.node) : 'unknown'} CPU`;
  const flags = Object.entries(kubeletArguments(reservation)).map(([name, value]) => [`--${name}`, value]);
  return [
    styled('bold', `${title}: ${size}`),
    '',
    ...(memory ? [bar(memory), ''] : []),
    ...table(['PART', 'MEMORY', 'SHARE', 'CPU'], partRows(reservation)),
    '',
    ...table(['KUBELET FLAG', 'VALUE'], flags),
  ];
}

function partRows({ kubelet, memory, cpu }: Reservation): Cell[][] {
  const cells = {
    kernel: ['0Mi', '-'],
    system: [kubelet.systemReservedMemory, kubelet.systemReservedCpu],
    kube: [kubelet.kubeReservedMemory, kubelet.kubeReservedCpu],
    eviction: [kubelet.evictionHardMemory, '-'],
    allocatable: ['unknown', cpu ? inMillicores(cpu.allocatable) : 'unknown'],
  } as const;
  return PARTS.filter(({ key }) => key !== 'kernel' || memory?.kernel).map(({ key, title, glyph, style }) => [
    { text: `${glyph} ${title}`, style },
    memory && memory[key] >= Mi ? inMebibytes(memory[key]) : cells[key][0],
    memory ? `${((100 * Number(memory[key])) / Number(memory.node)).toFixed(1)}%` : '-',
    cells[key][1],
  ]);
}

function bar(memory: Budget): string {
  // Every part that exists gets a cell, and the largest one makes up the difference.
  const widths = PARTS.map(({ key }) =>
    memory[key] === 0n ? 0 : Math.max(1, Math.round((BAR_WIDTH * Number(memory[key])) / Number(memory.node))),
  );
  const largest = widths.indexOf(Math.max(...widths));
  const spare = BAR_WIDTH - widths.reduce((sum, width) => sum + width);
  return PARTS.map(({ glyph, style }, index) =>
    styled(style, glyph.repeat((widths[index] ?? 0) + (index === largest ? spare : 0))),
  ).join('');
}

export function comparisonLines(comparisons: readonly Comparison[], maxPods: number): string[] {
  const header = ['FORMULA', 'RESERVED', 'HARD EVICTION', 'ALLOCATABLE', 'RESERVED CPU', 'ALLOCATABLE CPU'];
  const rows = comparisons.map(({ platform, reserved, evictionHard, allocatable }) => [
    platform,
    reserved.memory,
    evictionHard,
    allocatable.memory,
    reserved.cpu,
    allocatable.cpu,
  ]);
  return [...table(header, rows), `EKS and AKS for ${maxPods} pods (--max-pods); Talos for a worker.`];
}
