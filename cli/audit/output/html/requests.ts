import type { AuditReport } from '../../../../shared/core/audit/index.js';
import type { SizedContainer } from '../../../../shared/core/size/size.js';
import { type Markup, markup } from '../../../output/html.js';
import { amountsOf, verdictOn, workloadOf } from '../../../output/sizes.js';

/** Each measured system container's request against its peak, the furthest above it first. */
export function requestsSection({ containers = [] }: AuditReport): Markup | undefined {
  if (containers.length === 0) return undefined;
  const excess = (each: SizedContainer): number => amountsOf(each).peak - amountsOf(each).request;
  const rows = containers.toSorted((a, b) => excess(b) - excess(a)).map(rowOf);
  return markup`<section id="requests" data-group>
    <div class="heading">
      <h2>Request against peak</h2>
      <ul class="legend"><li data-tone="protected">within the request</li><li data-tone="exposed">above it</li><li data-tone="spare">to spare</li></ul>
    </div>
    <div class="card scrolls"><table>
      <thead><tr>${['Container', 'Request', 'Peak', 'Use', 'Proposed'].map((title) => markup`<th scope="col">${title}</th>`)}</tr></thead>
      <tbody>${rows}</tbody>
    </table></div>
  </section>`;
}

function rowOf(each: SizedContainer): Markup {
  const { request, peak } = amountsOf(each);
  // On a common scale, a small agent would vanish beside a database.
  const scale = Math.max(request, peak, 1);
  const bar = (tone: string, amount: number): Markup =>
    markup`<rect data-tone="${tone}" width="${((100 * amount) / scale).toFixed(1)}%" height="100%" rx="2"/>`;
  return markup`<tr data-row>
    <td><span class="quiet">${each.namespace}/${workloadOf(each)}/</span>${each.container}</td>
    <td>${each.request}</td> <td>${each.peak}</td>
    <td><svg aria-hidden="true">${[bar('exposed', peak), bar('spare', request), bar('protected', Math.min(request, peak))]}</svg></td>
    <td>${!each.skipped && verdictOn(each)} <span class="quiet">${each.skipped || (each.note && `(${each.note})`)}</span></td>
  </tr>`;
}
