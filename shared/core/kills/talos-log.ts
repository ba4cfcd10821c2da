import type { ReadError } from '../base/errors.js';

/** A `Sending SIGKILL to cgroup` line. */
export interface LoggedKill {
  /** As talosctl was told to reach it: a name or an address. Empty without the prefix. */
  readonly node: string;
  readonly time: number | undefined;
  readonly cgroup: string;
}

export interface TalosLog {
  readonly kills: readonly LoggedKill[];
  readonly triggersWithoutVictim: number;
  readonly hasTalosLines: boolean;
  readonly gaps: readonly ReadError[];
}

/** These two bound the memory that a log of any size takes. */
const MAX_KILLS = 10_000;
const MAX_LINE = 1024;

const TALOS_LINE = /\[talos\]|"controller\\?": ?\\?"\w+\.\w+/;
// A log shipper that wraps the line in JSON escapes its quotes.
const OOM_LINE =
  /(Sending SIGKILL to cgroup|victim processes:|OOM controller triggered|no eligible cgroup to kill)(?=\s*(?:\{|$))/;
const KERNEL_KILL = /out of memory: Killed process \d/i;
const CGROUP = /"cgroup\\?": ?\\?"([^\s"\\]+)\\?"/;
const NO_PROCESSES = /"processes\\?": ?(?:\[\]|null)/;
/** Without the prefix, a line of dmesg begins with `user: warning: [`, which must not pass for a node. */
const NODE_PREFIX = /^\s*([\w.:-]+): +(?=\w+: +\w+: \[|\d{4}-\d\d-\d\dT|\[talos\])/;
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)/;

/** Reads the output of `talosctl dmesg` or `talosctl logs controller-runtime`, in pieces that may end anywhere. */
export class TalosLogReader {
  private rest = '';
  private lines = 0;
  private hasTalosLines = false;
  private kills: LoggedKill[] = [];
  /** Each node's latest SIGKILL, until its next line says whether anything died. */
  private readonly pending = new Map<string, LoggedKill>();
  /** The nodes whose handler has fired, and has yet to name a victim. */
  private readonly triggered = new Set<string>();
  /** Set where the first line is a trigger or a SIGKILL, since that line may have lost the start of its prefix. */
  private firstNode: string | undefined;
  private readonly counts = { idle: 0, cutOff: 0, dropped: 0, byKernel: 0 };

  constructor(private readonly file: string) {}

  push(text: string): void {
    const lines = (this.rest + text).split(/[\r\n]/);
    this.rest = (lines.pop() ?? '').slice(0, MAX_LINE);
    // A log that was copied from a chat or a web page has no-break spaces.
    for (const line of lines) if (line !== '') this.read(line.slice(0, MAX_LINE).replaceAll('\u00a0', ' '));
  }

  end(): TalosLog {
    this.push('\n');
    for (const node of this.pending.keys()) this.confirm(node);
    this.keepLatest();
    const { file, kills, hasTalosLines, counts } = this;
    const messages = [
      !hasTalosLines &&
        'no line of it comes from Talos; give the output of "talosctl dmesg" or "talosctl logs controller-runtime"',
      counts.cutOff > 0 && `the victim of ${counts.cutOff} of its SIGKILL lines is cut off, and is not listed`,
      counts.byKernel > 0 &&
        `${counts.byKernel} of its lines tell of a kill by the kernel, which is listed only while a pod's status or an Event shows it`,
      counts.dropped > 0 && `only its latest ${MAX_KILLS} kills are listed, of ${MAX_KILLS + counts.dropped}`,
    ];
    const gaps = messages.flatMap((message) => (message ? { file, message } : []));
    return { kills, triggersWithoutVictim: counts.idle + this.triggered.size, hasTalosLines, gaps };
  }

  private read(line: string): void {
    this.lines++;
    const message = OOM_LINE.exec(line)?.[1];
    this.hasTalosLines ||= message !== undefined || TALOS_LINE.test(line);
    if (KERNEL_KILL.test(line)) this.counts.byKernel++;
    if (message !== undefined) this.readHandlerLine(message, line);
  }

  private readHandlerLine(message: string, line: string): void {
    const node = NODE_PREFIX.exec(line)?.[1] ?? '';
    const sender = this.firstNode !== undefined && node.endsWith(this.firstNode) ? this.firstNode : node;
    if (sender === this.firstNode) this.firstNode = undefined;

    const wasTriggered = this.triggered.delete(sender);
    if (message === 'OOM controller triggered') this.trigger(node, wasTriggered);
    if (message === 'no eligible cgroup to kill') this.counts.idle++;
    if (message === 'victim processes:' && NO_PROCESSES.test(line) && this.pending.delete(sender)) this.counts.idle++;
    this.confirm(sender);
    if (message === 'Sending SIGKILL to cgroup') this.hold(node, line);
  }

  /** Some versions write nothing more where they find no victim. */
  private trigger(node: string, wasTriggered: boolean): void {
    if (wasTriggered) this.counts.idle++;
    if (this.lines === 1) this.firstNode = node;
    if (this.triggered.size < MAX_KILLS) this.triggered.add(structuredClone(node));
  }

  private hold(node: string, line: string): void {
    const cgroup = CGROUP.exec(line)?.[1];
    if (cgroup === undefined) return void this.counts.cutOff++;
    if (this.lines === 1) this.firstNode = node;
    if (this.pending.size >= MAX_KILLS) for (const each of this.pending.keys()) this.confirm(each);
    // A copy, since a slice of a string keeps the whole piece in memory.
    const kill = structuredClone({ node, cgroup, time: Date.parse(TIME.exec(line)?.[0] ?? '') || undefined });
    this.confirm(node);
    this.pending.set(kill.node, kill);
  }

  private confirm(node: string): void {
    const kill = this.pending.get(node);
    if (kill === undefined) return;
    this.pending.delete(node);
    if (this.kills.push(kill) >= 2 * MAX_KILLS) this.keepLatest();
  }

  private keepLatest(): void {
    this.counts.dropped += Math.max(0, this.kills.length - MAX_KILLS);
    this.kills = this.kills.sort(byTime).slice(-MAX_KILLS);
  }
}

export function byTime(a: { readonly time: number | undefined }, b: typeof a): number {
  return (a.time ?? 0) - (b.time ?? 0);
}
