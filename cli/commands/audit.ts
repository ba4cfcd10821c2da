import { type Command, InvalidArgumentError, Option } from 'commander';
import { reaches } from '../../shared/core/audit/findings/rules.js';
import { audit, type AuditReport, SEVERITIES, type Severity } from '../../shared/core/audit/index.js';
import { InputError } from '../../shared/core/errors.js';
import { isNamespaceName } from '../../shared/core/selector.js';
import { sceneFromCluster } from '../audit/from-cluster.js';
import { gather } from '../audit/gather.js';
import { toHtml } from '../audit/output/html/page.js';
import { toMarkdown } from '../audit/output/markdown.js';
import { toSarif } from '../audit/output/sarif.js';
import { toSummary } from '../audit/output/summary.js';
import { toWide } from '../audit/output/wide.js';
import { describeGap } from '../audit/output/words.js';
import type { Scene } from '../audit/snapshot.js';
import { addCommonOptions, type CommonFlags, examples } from '../options.js';
import { print, printJson, tell } from '../output/terminal.js';
import { settingsForReading, withCluster } from '../session.js';

interface Flags extends CommonFlags {
  readonly filename?: readonly string[];
  readonly namespace?: string;
  readonly wide?: boolean;
  readonly failOn: Severity | 'never';
}

const PRINTERS: Readonly<Record<string, (report: AuditReport, flags: Flags) => void>> = {
  table: (report, { wide }) => print((wide ? toWide(report) : toSummary(report, process.stdout.columns)).join('\n')),
  json: (report) => printJson(report),
  markdown: (report) => print(toMarkdown(report)),
  sarif: (report) => printJson(toSarif(report)),
  html: (report) => print(toHtml(report)),
};

export function define(command: Command): void {
  command
    .description('show which pods can be killed, what the default would change and what could break; writes nothing')
    .addOption(
      new Option('-f, --filename <path>', 'read a file, a folder or - (stdin) instead of a cluster; repeatable')
        .argParser((path, earlier: readonly string[] = []) => [...earlier, path])
        .conflicts(['kubeconfig', 'context']),
    )
    .option(
      '-n, --namespace <name>',
      'with -f, the namespace of objects without one (default: default)',
      parseNamespace,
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
      }),
    )
    .action((flags: Flags) => run(flags));
}

async function run(flags: Flags): Promise<void> {
  const report = audit(await gather(await readScene(flags)));
  PRINTERS[flags.output]?.(report, flags);
  for (const gap of report.gaps) tell(`${gap.mayHideBlockers ? 'headroom' : 'warning'}: ${describeGap(gap)}`);
  process.exitCode = exitCodeFor(report, flags.failOn);
}

async function readScene(flags: Flags): Promise<Scene> {
  const { filename, namespace } = flags;
  // Loaded on demand, since a cluster needs no YAML parser.
  if (filename !== undefined) return (await import('../audit/from-files.js')).sceneFromFiles({ ...flags, filename });
  if (namespace !== undefined)
    throw new InputError(
      `-n applies to files only; to target a namespace of a cluster, pass --namespaces ${namespace}`,
    );
  return withCluster(flags, async (cluster) => sceneFromCluster(cluster, await settingsForReading(cluster, flags)));
}

function exitCodeFor({ findings, gaps }: AuditReport, failOn: Flags['failOn']): number {
  if (gaps.some(({ file }) => file !== undefined)) return 2;
  if (failOn === 'never') return 0;
  // A check that could not look must not pass.
  return findings.some((each) => reaches(each, failOn)) || gaps.some((gap) => gap.mayHideBlockers) ? 1 : 0;
}

function parseNamespace(name: string): string {
  if (isNamespaceName(name)) return name;
  throw new InvalidArgumentError('Use the name of one namespace: lower-case letters, digits and dashes.');
}
