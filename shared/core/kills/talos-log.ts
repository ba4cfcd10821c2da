import type { ReadError } from '../base/errors.js';
import { KernelLog, type KernelKill } from './kernel-log.js';

/** A `Sending SIGKILL to cgroup` line, or the kernel's lines on one kill. */
export interface LoggedKill {
  /** As talosctl was told to reach it: a name or an address. Empty without the prefix. */
  readonly node: string;
  readonly time: number | undefined;
  readonly cgroup: string;
  readonly byKernel?: KernelKill;
}

export interface TalosLog {
  readonly kills: readonly LoggedKill[];
  readonly triggersWithoutVictim: number;
  readonly hasTalosLines: boolean;
  readonly gaps: readonly ReadError[];
}

/** These two bound the memory that a log of any size takes. */
const MAX_KILLS = 10_000;
const MAX_LINE = 16_384;

const TALOS_LINE = /\[talos\]|"talos-time"|"controller\\?": ?\\?"\w+\.\w+/;
/** As dmesg stamps it by default, with -T and with --time-format iso, and as a journal does. */
const KERNEL_LINE = /^\[ *\d+\.\d+\] |^\[\S+ \S+ +\d+ [\d:]{8} \d{4}\] |^[\d-]{10}T[\d:]{8},\d{6}[+-]| kernel: /;
// A log shipper that wraps the line in JSON escapes its quotes, and Talos's own JSON has the fields beside the message.
const OOM_LINE =
  /(Sending SIGKILL to cgroup|victim processes:|OOM controller triggered|no eligible cgroup to kill)(?=\s*(?:\{|$|(?:\\n)?" *[,}]))/;
/** Whatever has these and is not understood is a gap, unless it is the command that searched for them. */
const MENTION =
  /SIGKILL to cgroup|oom-kill|Kill(?:ed)? process \d|due to memory\.oom\.group|Killed \/\S+ due to memory/i;
/** These follow a kill that other lines tell of, and are a gap only in a log that has none. */
const ECHO = /oom_reaper: reaped|killed due to memory\.oom\.group|killed by the OOM killer/;
// eslint-disable-next-line no-control-regex
const COLOUR = /(?:\x1b|\\u001[bB])\[[\d;]*m/g;
const NODE_FIELD = /"(?:talos-node|node|hostname|host)": ?"([\w.:-]+)"/;
const JOURNAL_HOST = /[\dZ] ([\w.-]+) kernel: /;
const CGROUP = /"cgroup\\?": ?\\?"([^\s"\\]+)\\?"/;
const NO_PROCESSES = /"processes\\?": ?(?:\[\]|null)/;
/** Without the prefix, a line of dmesg begins with `user: warning: [`, which must not pass for a node. */
const NODE_PREFIX = /^\s*([\w.:-]+): +(?=\w+: +\w+: \[|\d{4}-\d\d-\d\dT|\[talos\])/;
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)/;

/** Reads the output of `talosctl dmesg`, `talosctl logs controller-runtime` or any `dmesg`, in pieces that may end anywhere. */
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
  private readonly counts = { idle: 0, cutOff: 0, dropped: 0, unread: 0, echoes: 0 };
  private readonly kernel = new KernelLog();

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
    const unread = counts.unread + this.kernel.cutOff || (kills.length + counts.cutOff === 0 ? counts.echoes : 0);
    const messages = [
      !hasTalosLines &&
        'no line of it comes from Talos or the kernel; give the output of "talosctl dmesg" or "talosctl logs controller-runtime"',
      counts.cutOff > 0 && `the victim of ${counts.cutOff} of its SIGKILL lines is cut off, and is not listed`,
      unread > 0 && `${unread} of its lines mention a kill that could not be read, and is not listed`,
      counts.dropped > 0 && `only its latest ${MAX_KILLS} kills are listed, of ${MAX_KILLS + counts.dropped}`,
    ];
    const gaps = messages.flatMap((message) => (message ? { file, message } : []));
    return { kills, triggersWithoutVictim: counts.idle + this.triggered.size, hasTalosLines, gaps };
  }

  private read(coloured: string): void {
    this.lines++;
    const line = coloured.replace(COLOUR, '');
    const message = OOM_LINE.exec(line)?.[1];
    this.hasTalosLines ||= message !== undefined || TALOS_LINE.test(line) || KERNEL_LINE.test(line);
    if (message !== undefined) this.readHandlerLine(message, line);
    else if (MENTION.test(line)) this.readKernelLine(line);
    if (ECHO.test(line) || (message === 'victim processes:' && !NO_PROCESSES.test(line))) this.counts.echoes++;
  }

  private readKernelLine(line: string): void {
    const [node, time] = [nodeOf(line), timeOf(line)];
    const found = this.kernel.read(node, line, time);
    if (found === false && !/\bgrep\b/.test(line)) this.counts.unread++;
    this.hasTalosLines ||= found !== false;
    if (typeof found === 'object') this.keep(structuredClone({ node, time, cgroup: found.cgroup, byKernel: found }));
  }

  private readHandlerLine(message: string, line: string): void {
    const node = nodeOf(line);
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
    const kill = structuredClone({ node, cgroup, time: timeOf(line) });
    this.confirm(node);
    this.pending.set(kill.node, kill);
  }

  private confirm(node: string): void {
    const kill = this.pending.get(node);
    if (kill === undefined) return;
    this.pending.delete(node);
    this.keep(kill);
  }

  private keep(kill: LoggedKill): void {
    if (this.kills.push(kill) >= 2 * MAX_KILLS) this.keepLatest();
  }

  private keepLatest(): void {
    this.counts.dropped += Math.max(0, this.kills.length - MAX_KILLS);
    this.kills = this.kills.sort(byTime).slice(-MAX_KILLS);
  }
}

function nodeOf(line: string): string {
  return (NODE_PREFIX.exec(line) ?? NODE_FIELD.exec(line) ?? JOURNAL_HOST.exec(line))?.[1] ?? '';
}

function timeOf(line: string): number | undefined {
  return Date.parse(TIME.exec(line)?.[0].replace(',', '.') ?? '') || undefined;
}

export function byTime(a: { readonly time: number | undefined }, b: typeof a): number {
  return (a.time ?? 0) - (b.time ?? 0);
}
