import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { findProgram } from '../../tools/control-plane/binaries.js';
import { headroom, scratchFolder } from '../support/cli.js';
import { container, requesting, workload } from '../support/objects.js';
import { asStream, EXAMPLE, node, podOn } from './support.js';

const executablePath = findProgram('chromium') ?? findProgram('chromium-browser');
if (!executablePath) process.stderr.write('\n!!! SKIPPING the suite on the HTML page: put chromium on PATH.\n');

describe.skipIf(!executablePath)('the HTML page', () => {
  let browser;
  beforeAll(async () => {
    const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
    browser = await chromium.launch({ executablePath, args });
  });
  afterAll(() => browser?.close());

  /** `noise` collects every other request, and every error, dialog or refusal by the page's policy. */
  async function open(objects, options) {
    const input = objects ? ['-f', '-'] : EXAMPLE;
    const { stdout } = await headroom(['audit', ...input, '-o', 'html'], { stdin: asStream(objects ?? []) });
    const file = join(scratchFolder(), 'audit.html');
    writeFileSync(file, stdout);
    const page = await browser.newPage(options);
    onTestFinished(() => page.close());
    const url = pathToFileURL(file).href;
    const noise = [];
    page.on('request', (request) => request.url() === url || noise.push(request.url()));
    for (const event of ['console', 'pageerror', 'dialog']) page.on(event, (what) => noise.push(`${event}: ${what}`));
    await page.goto(url, { waitUntil: 'networkidle' });
    return { page, noise, shown: (selector) => page.locator(`${selector}:visible`).allInnerTexts() };
  }

  it('shows the chart, the nodes and the namespaces without a request', async () => {
    const { page, noise, shown } = await open();
    const bars = await page
      .locator('figure:first-child [role=img]')
      .evaluateAll((all) => all.map((bar) => bar.ariaLabel));
    expect(bars).toEqual([
      '4 without a limit, 0 at risk despite a limit',
      '1 without a limit, 3 at risk despite a limit',
    ]);
    expect(await shown('.node h3')).toEqual(['control-1', 'worker-1', 'worker-2']);
    expect(await shown('#namespaces td:first-child')).toEqual(['logging', 'monitoring', 'networking', 'storage']);
    expect(noise).toEqual([]);
  });

  it('filters every section, by every word', async () => {
    const { page, shown } = await open();
    const everything = await shown('[data-row]');
    await page.getByLabel('Filter').fill('Storage');
    expect(await shown('.node h3')).toEqual(['worker-1']);
    expect(await shown('[data-row]')).toEqual(Array(8).fill(expect.stringContaining('storage')));
    await page.getByLabel('Filter').fill('worker-2 cni');
    expect(await shown('[data-row]')).toEqual(Array(3).fill(expect.stringContaining('cni-agent-zr58t')));
    await page.getByLabel('Filter').fill('nothing-like-it');
    expect([await shown('section'), await shown('#matches')]).toEqual([
      [],
      [`Matching rows: 0 of ${everything.length}`],
    ]);
    await page.getByLabel('Filter').fill('');
    expect(await shown('[data-row]')).toEqual(everything);
  });

  it('shows five victims a node, and the rest to the filter or on request', async () => {
    const { page, shown } = await open(
      [1, 2, 3, 4, 5, 6, 7].map((size) => podOn('n', 'system', `pod-${size}`, requesting(`${size}Gi`))),
    );
    expect(await shown('.node li')).toHaveLength(5);
    await page.getByLabel('Filter').fill('pod-1');
    expect(await shown('.node li')).toEqual([expect.stringContaining('~1Gi')]);
    await page.getByLabel('Filter').fill('');
    await page.getByLabel('Show more').check();
    expect(await shown('.node li')).toHaveLength(7);
  });

  it('shows markup in names and messages as text', async () => {
    const text = '"><img src=x onerror=alert(1)></script><b id=planted>é&amp;';
    const spec = { containers: [container(text, { request: '40Gi' })] };
    const { page, noise, shown } = await open([
      workload('Deployment', text, text, spec),
      node(text, text),
      podOn(text, 'system', text),
      { kind: text },
    ]);
    expect(await shown('.finding p')).toContainEqual(expect.stringContaining(`Deployment ${text} (container ${text})`));
    expect(await shown('.node h3')).toEqual([text]);
    expect(await page.locator('img, #planted').count()).toBe(0);
    expect(noise).toEqual([]);
  });

  it.each([
    ['light', 'rgb(245, 246, 248)'],
    ['dark', 'rgb(17, 21, 27)'],
  ])('follows a %s phone without scrolling sideways', async (colorScheme, background) => {
    const { page } = await open(undefined, { colorScheme, viewport: { width: 390, height: 800 } });
    const look = await page.evaluate(
      '[getComputedStyle(document.body).backgroundColor, document.documentElement.scrollWidth]',
    );
    expect(look).toEqual([background, 390]);
  });
});
