import { groupBy } from '../../../../shared/core/audit/group-by.js';
import {
  type AuditedNode,
  type AuditReport,
  type Finding,
  VERDICTS,
  type Victim,
} from '../../../../shared/core/audit/index.js';
import { describeSubject } from '../../../../shared/core/audit/subject.js';
import { describeGap, ESTIMATE_NOTE, hasEstimates, NO_NODES, placeOf, tallyOf, victimUse } from '../words.js';
import { badge, type Markup, markup } from './markup.js';

// The filter hides each [data-row] that does not match, and each [data-group] that has no row left.

const VICTIMS_SHOWN = 5;

export function gapsSection({ gaps }: AuditReport): Markup | undefined {
  if (gaps.length === 0) return undefined;
  return markup`<aside class="card gaps" data-tone="warning">
    <h2>What this audit could not see</h2>
    <ul>${gaps.map((gap) => markup`<li>${describeGap(gap)}</li>`)}</ul>
  </aside>`;
}

export function nodesSection({ nodes }: AuditReport): Markup {
  const isCut = nodes.some(({ victimsNow }) => victimsNow.length > VICTIMS_SHOWN);
  return markup`<section id="nodes" data-group>
    <div class="heading">
      <h2>Who dies first</h2>
      ${isCut && markup`<label><input type="checkbox" id="all-victims"> Show more than ${VICTIMS_SHOWN} a node</label>`}
    </div>
    ${nodes.map(nodeCard)}
    <p class="quiet">${nodes.length === 0 ? NO_NODES : hasEstimates(nodes) && ESTIMATE_NOTE}</p>
  </section>`;
}

function nodeCard({ name, osImage, note, victimsNow, victimsAfter }: AuditedNode): Markup {
  const scale = victimsNow.reduce((most, { memoryBytes }) => Math.max(most, memoryBytes), 1);
  const column = (title: string, victims: readonly Victim[]): Markup => markup`<div>
    <h4>${title} <b>${victims.length}</b></h4>
    <ol>${victims.map((victim, index) => victimRow(victim, index + 1, scale))}</ol>
    ${victims.length === 0 && markup`<p class="quiet" data-row>Every pod has a memory limit.</p>`}
    ${victims.length > VICTIMS_SHOWN && markup`<p class="quiet cut">and ${victims.length - VICTIMS_SHOWN} more</p>`}
  </div>`;
  return markup`<article class="card node" data-group="${name} ${osImage}">
    <header><h3>${name}</h3> <span class="quiet">${osImage}</span> <span class="quiet note">${note}</span></header>
    ${column('Now', victimsNow)} ${column('After restarts', victimsAfter)}
  </article>`;
}

function victimRow(victim: Victim, rank: number, scale: number): Markup {
  const { namespace, name, qosClass, memoryBytes } = victim;
  const width = `${Math.min(100, (100 * memoryBytes) / scale).toFixed(1)}%`;
  return markup`<li data-row class="${rank > VICTIMS_SHOWN && 'rest'}">
    <span class="quiet">${rank}</span>
    <span><span class="quiet">${namespace}/</span>${name} ${victim.static && badge('static')}</span>
    <span class="quiet qos">${qosClass}</span>
    <svg aria-hidden="true"><rect width="${width}" height="100%" rx="3"/></svg>
    <span class="amount">${victimUse(victim)}</span>
  </li>`;
}

export function findingsSection({ findings }: AuditReport): Markup {
  return markup`<section id="findings" data-group>
    <h2>Findings</h2>
    ${findings.length === 0 ? markup`<p class="quiet">None.</p>` : markup`<ul class="card">${findings.map(findingRow)}</ul>`}
  </section>`;
}

function findingRow(finding: Finding): Markup {
  const { severity, rule, message, mend, command } = finding;
  return markup`<li data-row class="finding">
    <div>${badge(severity)}</div>
    <div>
      <h3>${describeSubject(finding)} <code class="quiet">${rule}</code> <span class="quiet">${placeOf(finding)}</span></h3>
      <p>${message}</p>
      <p><b>Mend:</b> ${mend}</p>
      ${command !== undefined && markup`<pre>${command}</pre>`}
    </div>
  </li>`;
}

export function namespacesSection({ namespaces, workloads }: AuditReport): Markup | undefined {
  const workloadsIn = groupBy(workloads, ({ namespace }) => namespace);
  const rows = namespaces.map(({ name, status, message }) => {
    const verdicts = (workloadsIn.get(name) ?? []).map(({ verdict }) => verdict);
    return [name, badge(status), tallyOf(verdicts, VERDICTS) || 'none', message ?? ''];
  });
  return tableSection('Namespaces', ['Namespace', 'After a reconcile', 'Workloads', 'Why'], rows);
}

export function workloadsSection({ workloads }: AuditReport): Markup | undefined {
  const rows = workloads.map(({ namespace, kind, name, verdict, pods, limitFreeContainers }) => [
    namespace,
    kind,
    name,
    badge(verdict),
    pods,
    limitFreeContainers,
  ]);
  return tableSection('Workloads', ['Namespace', 'Kind', 'Name', 'Verdict', 'Pods', 'Limit-free containers'], rows);
}

function tableSection(
  title: string,
  header: readonly string[],
  rows: readonly (readonly (Markup | string | number)[])[],
): Markup | undefined {
  if (rows.length === 0) return undefined;
  return markup`<section id="${title.toLowerCase()}" data-group>
    <h2>${title}</h2>
    <div class="card scrolls"><table>
      <thead><tr>${header.map((cell) => markup`<th scope="col">${cell}</th>`)}</tr></thead>
      <tbody>${rows.map((cells) => markup`<tr data-row>${cells.map((cell) => markup`<td>${cell}</td> `)}</tr>`)}</tbody>
    </table></div>
  </section>`;
}
