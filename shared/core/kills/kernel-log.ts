/** A kill by the kernel, as far as its lines tell. */
export interface KernelKill {
  readonly process: string;
  readonly pid: string;
  /** The victim's cgroup, and the one that ran out, which is `/` for the whole node. Empty where the line is missing. */
  readonly cgroup: string;
  readonly exhausted: string;
}

const INVOKED = / invoked oom-killer/;
const SUMMARY = /oom-kill:constraint=.*?,(?:oom_memcg=([^,]+)|global_oom),task_memcg=([^,]+),task=(.*?),pid=(\d+)/;
const KILLED = /(cgroup )?out of memory[^:]*: Kill(?:ed)? process (\d+) \((.*?)\)/i;
const GROUP = /killed due to memory\.oom\.group/;
const SCORE = /oom_score_adj:(-?\d+)/;
const UPTIME = /\[ *(\d+\.\d+)\]/;
/** The rest of a container is killed within this time of the victim, with a line for each process. */
const GROUP_MS = 1000;
/** The same where the victim seems to die alone, and the log has fractions of a second. */
const ALONE_MS = 100;
const MAX_NODES = 10_000;

interface Victim {
  readonly moment: number;
  readonly pid: string;
  /** Whether a cgroup ran out, and the oom_score_adj. A container's processes share both. */
  readonly likeness: string | undefined;
  /** The log has the line with its cgroup, and none that says that the rest of the container is killed too. */
  readonly isAlone: boolean;
}

/** Follows the several lines that the kernel writes for one kill. */
export class KernelLog {
  /** Each node's latest kill. */
  private readonly latest = new Map<string, Victim>();
  private readonly invoked = new Set<string>();
  private unfinished = 0;

  /** How often the killer was invoked, and the lines about its victim are missing. */
  get cutOff(): number {
    return this.unfinished + this.invoked.size;
  }

  /** Gives the kill that a line is the first to tell of, true for another of the killer's lines, and else false. */
  read(node: string, line: string, time: number | undefined): KernelKill | boolean {
    if (this.latest.size + this.invoked.size > MAX_NODES) this.forget();
    if (INVOKED.test(line)) {
      if (this.invoked.has(node)) this.unfinished++;
      this.invoked.add(structuredClone(node));
      this.latest.delete(node);
      return true;
    }
    const kill = summaryIn(line) ?? killIn(line);
    if (kill === undefined) return this.readGroup(node, line);
    const likeness = kill.cgroup === '' ? `${kill.exhausted} ${SCORE.exec(line)?.[1]}` : undefined;
    const [victim, previous] = [
      { moment: time ?? momentIn(line), pid: kill.pid, likeness, isAlone: kill.cgroup !== '' },
      this.latest.get(node),
    ];
    const isKnown = likeness !== undefined && previous !== undefined && isSameKill(previous, victim);
    this.latest.set(structuredClone(node), structuredClone(isKnown ? { ...previous, likeness } : victim));
    if (isKnown) return true;
    this.invoked.delete(node);
    return kill;
  }

  private readGroup(node: string, line: string): boolean {
    const [isGroup, victim] = [GROUP.test(line), this.latest.get(node)];
    if (isGroup && victim) this.latest.set(node, { ...victim, isAlone: false });
    return isGroup;
  }

  private forget(): void {
    this.unfinished = this.cutOff;
    this.invoked.clear();
    this.latest.clear();
  }
}

/** In a storm the kernel leaves the other lines out, so those that name a process must tell two kills apart. */
function isSameKill(first: Victim, next: Victim): boolean {
  const isAlike = (first.likeness ?? next.likeness) === next.likeness;
  const apart = Math.abs(next.moment - first.moment);
  const isSoon = apart <= (first.isAlone && apart % 1000 !== 0 ? ALONE_MS : GROUP_MS);
  return first.pid === next.pid || (isAlike && isSoon);
}

/** By the uptime or the time of day, which tell kills apart though they date none. NaN without either. */
function momentIn(line: string): number {
  const uptime = UPTIME.exec(line)?.[1];
  return uptime === undefined ? Date.parse(`1970-01-01T${/\d\d:\d\d:\d\d/.exec(line)?.[0]}Z`) : Number(uptime) * 1000;
}

function summaryIn(line: string): KernelKill | undefined {
  const [, exhausted = '/', cgroup, process = '', pid = ''] = SUMMARY.exec(line) ?? [];
  return cgroup === undefined ? undefined : { process, pid, cgroup, exhausted };
}

/** Also for the same line in an Event, and for the kubelet's words on it. */
export function killIn(line: string): KernelKill | undefined {
  const [, inCgroup, pid, process = ''] = KILLED.exec(line) ?? [];
  if (pid !== undefined) return { process, pid, cgroup: '', exhausted: inCgroup ? '' : '/' };
  const [, victim, itsPid = ''] = /victim process: (.*), pid: (\d+)/.exec(line) ?? [];
  return victim === undefined ? undefined : { process: victim, pid: itsPid, cgroup: '', exhausted: '/' };
}

/** The UID in a pod's cgroup or one below it, under either cgroup driver and any cgroup root. */
export function podUidIn(cgroup: string): string | undefined {
  return /[/-]kubepods.*?[/-]pod([\w-]+)(?:\.slice)?(?:[/:]|$)/.exec(cgroup)?.[1]?.replaceAll('_', '-');
}
