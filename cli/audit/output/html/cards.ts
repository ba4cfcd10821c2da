import { describeStep, firstSteps } from '../../../../shared/core/audit/first-steps.js';
import type { AuditedNode, AuditReport, Victim } from '../../../../shared/core/audit/index.js';
import { describeObject } from '../../../../shared/core/kube/object-ref.js';
import { leadOf } from '../lead.js';
import { type Repeats, repeatsIn, splitNodes } from '../order.js';
import {
  alerts,
  ANY_CGROUP,
  describeNode,
  describeUnseen,
  ESTIMATE_NOTE,
  hasEstimates,
  KERNEL_NOTE,
  KILLER_TITLES,
  NO_NODES,
  nodeNotes,
  nodeRow,
  OTHER_NODE_COLUMNS,
  victimUse,
} from '../words.js';
import { placeOf } from '../../../output/gaps.js';
import { count } from '../../../../shared/core/base/text.js';
import { badge, type Markup, markup, toHtmlBlocks } from '../../../output/html.js';
import { command as commandBlock, list, table } from '../../../output/blocks.js';

const VICTIMS_SHOWN = 5;
const NODES_IN_FULL = 10;
/** A longer list is folded. */
const REPEATS_SHOWN = 4;

export function leadSection(report: AuditReport): Markup {
  const { sentence, tone, coverage } = leadOf(report);
  const steps = list(firstSteps(report).map(describeStep), { isOrdered: true });
  return markup`<div class="card lead" data-tone="${tone}">
    <div><h2>${sentence}</h2><p>${coverage.join(' ')}</p></div>
    ${steps.length > 0 && markup`<div><h3>Do first</h3>${toHtmlBlocks(steps)}</div>`}
  </div>`;
}

export function alertsSection(report: AuditReport): Markup[] {
  return alerts(report).map((each) => markup`<aside class="card gaps" data-tone="error"><h2>${each}</h2></aside>`);
}

export function gapsSection(report: AuditReport): Markup | undefined {
  const unseen = describeUnseen(report);
  if (unseen.length === 0) return undefined;
  return markup`<aside class="card gaps" data-tone="warning">
    <h2>What this audit could not see</h2>
    ${toHtmlBlocks(list(unseen))}
  </aside>`;
}

export function nodesSection(report: AuditReport): Markup {
  const { nodes } = report;
  const { shown, rest } = splitNodes(report, NODES_IN_FULL);
  const isCut = shown.some(({ killers }) => Object.values(killers).some(({ length }) => length > VICTIMS_SHOWN));
  const targeted = new Set(report.namespaces.map(({ name }) => name));
  return markup`<section id="nodes" data-group>
    <div class="heading">
      <h2>Who dies first</h2>
      ${isCut && markup`<label><input type="checkbox" id="all-victims"> Show more than ${VICTIMS_SHOWN} a node</label>`}
    </div>
    ${shown.map((node) => nodeCard(node, targeted))}
    ${
      rest.length > 0 &&
      markup`<details data-group><summary>The other ${count(rest.length, 'node')}, worst first</summary>
        ${toHtmlBlocks(table(OTHER_NODE_COLUMNS, rest.map(nodeRow)))}
      </details>`
    }
    <p class="quiet">${nodes.length === 0 ? NO_NODES : hasEstimates(nodes) && ESTIMATE_NOTE} ${nodes.some(({ killers }) => killers.kernel.length > 0) && KERNEL_NOTE}</p>
  </section>`;
}

function nodeCard(node: AuditedNode, targeted: ReadonlySet<string>): Markup {
  const { name, osImage, victimsNow, victimsAfter, orderUnknown, killsAnyCgroup } = node;
  const none = killsAnyCgroup
    ? markup`<p data-row><span class="badge" data-tone="error">${ANY_CGROUP}</span></p>`
    : markup`<p class="quiet" data-row>Every pod has a memory limit.</p>`;
  const scale = victimsNow.reduce((most, { memoryBytes }) => Math.max(most, memoryBytes), 1);
  const column = (title: string, victims: readonly Victim[]): Markup => markup`<div>
    <h4>${title} <b>${victims.length}</b></h4>
    <ol>${victims.map((victim, index) => victimRow(victim, index + 1, scale, orderUnknown))}</ol>
    ${victims.length === 0 && none}
    ${victims.length > VICTIMS_SHOWN && markup`<p class="quiet cut">and ${victims.length - VICTIMS_SHOWN} more</p>`}
  </div>`;
  return markup`<article class="card node" data-group="${name} ${osImage}">
    <header><h3>${name}</h3> <span class="quiet">${describeNode(node)}</span> <span class="quiet note">${nodeNotes(node).join(' ')}</span></header>
    ${node.killers.talos && [column('Talos, now', victimsNow), column('Talos, after restarts', victimsAfter)]}
    ${(['eviction', 'kernel'] as const).map((killer) => killerColumn(node, killer, targeted))}
  </article>`;
}

function killerColumn(node: AuditedNode, killer: keyof typeof KILLER_TITLES, targeted: ReadonlySet<string>): Markup {
  const pods = node.killers[killer];
  const rows = pods.map(
    ({ namespace, pod }, index) => markup`<li data-row class="${index >= VICTIMS_SHOWN && 'rest'}">
      <span class="quiet">${index + 1}</span>
      <span><span class="quiet">${namespace}/</span>${pod} ${targeted.has(namespace) && badge('system')}</span>
    </li>`,
  );
  const isUnknown = node.unmeasured !== undefined || (killer === 'kernel' && node.memoryBytes === undefined);
  return markup`<div class="killer">
    <h4>${KILLER_TITLES[killer]} <b>${pods.length}</b></h4>
    <ol>${rows}</ol>
    ${pods.length === 0 && markup`<p class="quiet" data-row>${isUnknown ? 'Not known without measurements.' : 'No pod can be chosen.'}</p>`}
    ${pods.length > VICTIMS_SHOWN && markup`<p class="quiet cut">and ${pods.length - VICTIMS_SHOWN} more</p>`}
  </div>`;
}

function victimRow(victim: Victim, rank: number, scale: number, isGuess = false): Markup {
  const { namespace, name, qosClass, memoryBytes } = victim;
  const width = `${Math.min(100, (100 * memoryBytes) / scale).toFixed(1)}%`;
  return markup`<li data-row class="${rank > VICTIMS_SHOWN && 'rest'}">
    <span class="quiet">${isGuess ? '?' : rank}</span>
    <span><span class="quiet">${namespace}/</span>${name} ${victim.static && badge('static')}</span>
    <span class="quiet qos">${qosClass}</span>
    <svg aria-hidden="true"><rect width="${width}" height="100%" rx="3"/></svg>
    <span class="amount">${victimUse(victim)}</span>
  </li>`;
}

export function findingsSection({ findings }: AuditReport): Markup {
  return markup`<section id="findings" data-group>
    <h2>Findings</h2>
    ${findings.length === 0 ? markup`<p class="quiet">None.</p>` : markup`<ul class="card">${repeatsIn(findings).map(findingCard)}</ul>`}
  </section>`;
}

function findingCard({ first, others }: Repeats): Markup {
  const { severity, rule, message, mend, command } = first;
  const rows = others.map(
    ({ finding, message, command }) => markup`<li data-row>
      <b>${describeObject(finding)}</b> <span class="quiet">${placeOf(finding)}</span> ${message}
      ${toHtmlBlocks(commandBlock(command))}
    </li>`,
  );
  return markup`<li class="finding" data-group="${severity} ${rule}">
    <div>${badge(severity)}</div>
    <div>
      <div data-row>
        <h3>${describeObject(first)} <code class="quiet">${rule}</code> <span class="quiet">${placeOf(first)}</span></h3>
        <p>${message}</p>
      </div>
      <p><b>Fix:</b> ${mend}</p>
      ${toHtmlBlocks(commandBlock(command))}
      ${
        rows.length > 0 &&
        markup`<details data-group="${severity} ${rule}" ${rows.length <= REPEATS_SHOWN && 'open'}>
          <summary>Likewise for ${rows.length} more</summary><ul>${rows}</ul>
        </details>`
      }
    </div>
  </li>`;
}
