import type { AuditedWorkload, AuditReport } from '../../../../shared/core/audit/index.js';
import { verdictWord } from '../words.js';
import { type Markup, markup } from '../../../output/html.js';

interface Series {
  readonly label: string;
  readonly tone: string;
  readonly now: number;
  readonly after: number;
}

/** Two pairs of stacked bars: the targeted workloads, and the pods that the nodes can kill. */
export function charts({ workloads, nodes, namespaces }: AuditReport): Markup {
  const states = { now: workloads.map(stateNow), after: workloads.map(stateAfter) };
  const having = (tone: string, label: string): Series => {
    const among = (when: keyof typeof states): number => states[when].filter((state) => state === tone).length;
    return { label, tone, now: among('now'), after: among('after') };
  };
  const targeted = new Set(namespaces.map(({ name }) => name));
  const victims = (tone: string, label: string): Series => {
    const among = (when: 'victimsNow' | 'victimsAfter'): number =>
      nodes
        .flatMap((node) => node[when])
        .filter((victim) => tone === (victim.static ? 'static' : targeted.has(victim.namespace) ? 'exposed' : 'other'))
        .length;
    return { label, tone, now: among('victimsNow'), after: among('victimsAfter') };
  };
  return markup`<div class="charts">
    ${chart('Workloads in targeted namespaces', [
      having('protected', 'protected'),
      having('until-restart', 'until their next restart'),
      having('exposed', 'without a limit'),
      having('warning', 'at risk despite a limit'),
      having('static', 'static'),
    ])}
    ${chart("Pods that Talos's handler can choose", [
      victims('exposed', 'in targeted namespaces'),
      victims('static', 'static'),
      victims('other', 'elsewhere'),
    ])}
  </div>`;
}

function stateNow(workload: AuditedWorkload): string {
  return { 'on-restart': 'exposed', 'at-risk': 'warning' }[verdictWord(workload)] ?? verdictWord(workload);
}

function stateAfter({ verdict, losesLimit, atRiskAfter }: AuditedWorkload): string {
  if (verdict === 'static') return verdict;
  if (verdict === 'exposed' || losesLimit) return 'exposed';
  return atRiskAfter ? 'warning' : 'protected';
}

function chart(title: string, all: readonly Series[]): Markup | undefined {
  const series = all.filter(({ now, after }) => now + after > 0);
  if (series.length === 0) return undefined;
  const scale = Math.max(totalOf(series, 'now'), totalOf(series, 'after'));
  return markup`<figure class="card">
    <figcaption>${title}</figcaption>
    <div class="bars">
      <span>Now</span>${bar(series, 'now', scale)}
      <span>After</span>${bar(series, 'after', scale)}
    </div>
    <ul class="legend">
      ${series.map(({ label, tone, now, after }) => markup`<li data-tone="${tone}">${label} <b>${now} → ${after}</b></li>`)}
    </ul>
  </figure>`;
}

function bar(series: readonly Series[], when: 'now' | 'after', scale: number): Markup {
  const percent = (amount: number): string => `${((100 * amount) / scale).toFixed(2)}%`;
  const segments = series.map((each, index) => {
    const [start, amount] = [totalOf(series.slice(0, index), when), each[when]];
    return (
      amount > 0 &&
      markup`<g data-tone="${each.tone}">
        <rect x="${percent(start)}" width="${percent(amount)}" height="100%" rx="4"/>
        ${amount / scale > 0.06 && markup`<text x="${percent(start + amount / 2)}" y="50%">${amount}</text>`}
      </g>`
    );
  });
  const label = series.map((each) => `${each[when]} ${each.label}`).join(', ');
  return markup`<svg role="img" aria-label="${label}">${segments}</svg>`;
}

function totalOf(series: readonly Series[], when: 'now' | 'after'): number {
  return series.reduce((sum, each) => sum + each[when], 0);
}
