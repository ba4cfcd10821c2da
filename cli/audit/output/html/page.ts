import { createHash } from 'node:crypto';
import type { AuditReport } from '../../../../shared/core/audit/index.js';
import { findingsHeadline, headlines, limitFreeHeadline, titleOf } from '../words.js';
import { charts } from './chart.js';
import { FILTER_SCRIPT } from './filter-script.js';
import { Markup, markup, toHtmlBlocks } from '../../../output/html.js';
import { alertsSection, findingsSection, gapsSection, leadSection, nodesSection } from './cards.js';
import { baselineSection, killsSection, namespacesSection, workloadsSection } from '../sections.js';
import { STYLE } from './style.js';
import { requestsSection } from './requests.js';

/** One file that loads nothing. Its policy lets only its own style and script run. */
export function toHtml(report: AuditReport): string {
  const policy = `default-src 'none'; img-src data:; style-src ${hashOf(STYLE)}; script-src ${hashOf(FILTER_SCRIPT)}`;
  const { request } = report.settings;
  const page = markup`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Headroom: ${titleOf(report)}</title>
      <link rel="icon" href="data:,">
      <style>${new Markup(STYLE)}</style>
    </head>
    <body>
      <header class="top">
        <h1>Headroom</h1>
        <span class="quiet">${titleOf(report)}</span>
        <nav><a href="#findings">${findingsHeadline(report).slice(0, -1)}</a></nav>
        <input type="search" id="filter" aria-label="Filter" placeholder="Filter by name, verdict or rule">
      </header>
      <main>
        ${leadSection(report)}
        ${alertsSection(report)}
        ${gapsSection(report)}
        ${charts(report)}
        <p class="quiet counts">${[...headlines(report), ...limitFreeHeadline(report), `The default request is ${request}.`].join(' ')}</p>
        <p id="matches" class="quiet" role="status"></p>
        ${nodesSection(report)}
        ${requestsSection(report)}
        ${toHtmlBlocks(killsSection(report))}
        ${findingsSection(report)}
        ${toHtmlBlocks([baselineSection, namespacesSection, workloadsSection].flatMap((section) => section(report)))}
      </main>
      <script>${new Markup(FILTER_SCRIPT)}</script>
    </body>
    </html>`;
  // As ASCII, the page survives a shell that re-encodes what it redirects.
  return page.source.replace(/[^\0-\x7f]/gu, (character) => `&#${character.codePointAt(0)};`);
}

function hashOf(source: string): string {
  return `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
}
