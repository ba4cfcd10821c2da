import { type Command, InvalidArgumentError, Option } from 'commander';
import { baselineOf, withBaseline, withoutRules } from '../../shared/core/audit/baseline.js';
import { describeStep, firstSteps } from '../../shared/core/audit/first-steps.js';
import { InputError } from '../../shared/core/base/errors.js';
import { count, formatTime, nearest } from '../../shared/core/base/text.js';
import { reaches, type Rule, RULES } from '../../shared/core/audit/findings/rules.js';
import { audit } from '../../shared/core/audit/audit.js';
import { type AuditReport, SEVERITIES, type Severity } from '../../shared/core/audit/index.js';
import { findKills } from '../../shared/core/kills/kills.js';
import { toHtml } from './output/html/page.js';
import { toMarkdown, toWide } from './output/full.js';
import { POLICY_REPORT_APIS, type PolicyReportApi, toPolicyReports } from './output/policy-report.js';
import { toSarif } from './output/sarif.js';
import { toSummary } from './output/summary.js';
import { describeGap } from '../output/gaps.js';
import { addSourceOptions, defaultSince, readInput, readsFiles, type SourceFlags } from '../common/source.js';
import { addCommonOptions, examples, parseSeconds, repeatable } from '../common/options.js';
import { print, printJson, tell } from '../output/terminal.js';
import { addPrometheusOptions } from '../common/prometheus.js';

interface Flags extends SourceFlags {
  readonly skip?: readonly string[];
  readonly apiVersions?: readonly string[];
  readonly timeout?: number;
  readonly wide?: boolean;
  readonly failOn: Severity | 'never';
  readonly ignore?: readonly Rule[];
  readonly baseline?: string;
  readonly writeBaseline?: string;
  readonly reportApi?: PolicyReportApi;
}

const PRINTERS: Readonly<Record<string, (report: AuditReport, flags: Flags) => void | Promise<void>>> = {
  table: (report, { wide }) => print((wide ? toWide(report) : toSummary(report, process.stdout.columns)).join('\n')),
  json: (report) =>
    printJson({
      ...report,
      firstSteps: firstSteps(report).map((step) => ({ rule: step.rule, message: describeStep(step) })),
    }),
  markdown: (report) => print(toMarkdown(report)),
  sarif: (report) => printJson(toSarif(report)),
  html: (report) => print(toHtml(report)),
  async policyreport(report, { reportApi }) {
    const { toYaml } = await import('../../shared/files/write-yaml.js');
    print(toPolicyReports(report, reportApi).map(toYaml).join('---\n').trimEnd());
  },
};

export function define(command: Command): void {
  command.description(
    'show which pods can be killed, what the default would change and what could break; writes nothing',
  );
  addPrometheusOptions(addSourceOptions(command))
    .addOption(
      new Option('-k, --kustomize <folder>', 'read what kustomize or kubectl builds from this folder; repeatable')
        .argParser(repeatable)
        .conflicts(['kubeconfig', 'context', 'kubeletStats']),
    )
    .option('--render', 'render the overlays, charts and releases in the files, with kustomize, helm and flux')
    .option(
      '--api-versions <list>',
      "APIs that charts see beside the input's CRDs, comma-separated; repeatable",
      parseApis,
    )
    .option('--timeout <seconds>', 'how long one run of such a tool may take (default: 120)', parseSeconds)
    .option('--skip <glob>', 'leave these paths of a folder out; repeatable', repeatable)
    .option('--ignore <rules>', 'leave these rules out, comma-separated; repeatable', parseRules)
    .option('--baseline <file>', 'count the findings in this file, but fail on none of them')
    .addOption(
      new Option('--write-baseline <file>', 'accept every finding, by writing it to this file').conflicts('baseline'),
    )
    .addOption(
      new Option('--report-api <group>', 'for -o policyreport (default: openreports.io)').choices(
        Object.keys(POLICY_REPORT_APIS),
      ),
    )
    .option('--wide', 'print everything, not only a summary')
    .addOption(
      new Option('--fail-on <severity>', 'exit 1 on a finding this grave; blockers are the errors')
        .choices([...SEVERITIES, 'never'])
        .default('error'),
    );
  addCommonOptions(command, Object.keys(PRINTERS))
    .addHelpText(
      'after',
      examples({
        'headroom audit --namespaces kube-system': 'before switching Headroom on',
        'headroom audit --limit 4Gi --wide': 'what a lower limit would do',
        'headroom audit -o html > audit.html': 'a page to share',
        'helm template ./chart | headroom audit -f - -n storage': 'a chart, without a cluster',
        'headroom audit --render -f . --baseline baseline.json': 'a repository, in CI',
      }),
    )
    .action((flags: Flags) => run(flags));
}

async function run(flags: Flags): Promise<void> {
  if (flags.reportApi !== undefined && flags.output !== 'policyreport')
    throw new InputError('--report-api is for policy reports; add -o policyreport');
  if ((flags.render || flags.skip || flags.apiVersions || flags.timeout) && !readsFiles(flags))
    throw new InputError('--render, --skip, --api-versions and --timeout are for files; add -f or -k');
  const triage = await triageFor(flags);
  const time = formatTime(Date.now());
  const input = await readInput(flags, {});
  const { kills } = findKills({ ...input, since: defaultSince(flags) });
  const report = await triage({ time, cluster: input.cluster, ...audit(input), kills });
  await PRINTERS[flags.output]?.(report, flags);
  for (const gap of report.gaps) tell(`${gap.mayHideBlockers ? 'headroom' : 'warning'}: ${describeGap(gap)}`);
  const unjudged = report.findings.filter(isUnjudged).length;
  if (unjudged > 0)
    tell(
      `headroom: ${count(unjudged, 'source was', 'sources were')} not judged in full; ${flags.render ? '--wide says why' : 'pass --render'}.`,
    );
  process.exitCode = exitCodeFor(report, flags.failOn);
}

/** Reads the baseline before the input, which can take long. The result takes the accepted findings out of a report. */
async function triageFor({
  baseline,
  writeBaseline,
  ...flags
}: Flags): Promise<(report: AuditReport) => Promise<AuditReport>> {
  // What was not judged can only be accepted by name.
  const ignore = (flags.ignore ?? []).filter((rule) => !isUnjudged({ rule }));
  const file = writeBaseline ?? baseline;
  if (file === undefined) return (report) => Promise.resolve(withoutRules(report, ignore));
  // Loaded on demand, as it brings the YAML parser.
  const files = await import('./baseline-file.js');
  if (writeBaseline === undefined) {
    const accepted = await files.readBaseline(file);
    return (report) => Promise.resolve(withBaseline(withoutRules(report, ignore), accepted, ignore));
  }
  const earlier = await files.readEarlierBaseline(file);
  return async (whole) => {
    if (whole.gaps.some(({ mayHideBlockers }) => mayHideBlockers)) {
      tell(`headroom: ${file} was not written, since not everything could be read.`);
      return withoutRules(whole, ignore);
    }
    const report = withoutRules(whole, ignore);
    const accepted = baselineOf(report.findings, earlier, ignore);
    await files.writeBaseline(file, accepted);
    tell(`${file} now accepts ${count(report.findings.length, 'finding')}.`);
    return withBaseline(report, accepted, ignore);
  };
}

function isUnjudged({ rule }: { readonly rule: Rule }): boolean {
  return rule === 'not-rendered';
}

function exitCodeFor(report: AuditReport, failOn: Flags['failOn']): number {
  const { findings, gaps } = report;
  if (gaps.some(({ file }) => file !== undefined)) return 2;
  if (failOn === 'never') return 0;
  // A check that could not look must not pass.
  const wasBlind = gaps.some((gap) => gap.mayHideBlockers) || findings.some(isUnjudged);
  return wasBlind || findings.some((each) => reaches(each, failOn)) ? 1 : 0;
}

function parseRules(text: string, earlier: readonly Rule[] = []): Rule[] {
  const isRule = (name: string): name is Rule => Object.hasOwn(RULES, name);
  const names = text.split(',').map((name) => name.trim());
  const unknown = names.find((name) => !isRule(name));
  if (unknown === undefined) return [...earlier, ...names.filter(isRule)];
  throw new InvalidArgumentError(`There is no such rule; did you mean ${nearest(unknown, Object.keys(RULES))}?`);
}

function parseApis(text: string, earlier: readonly string[] = []): string[] {
  const apis = text.split(',').map((each) => each.trim());
  if (apis.every((each) => /^[\w.-]+(\/\w+){0,2}$/.test(each))) return [...earlier, ...apis];
  throw new InvalidArgumentError(
    'Write each like monitoring.coreos.com/v1 or monitoring.coreos.com/v1/ServiceMonitor.',
  );
}
