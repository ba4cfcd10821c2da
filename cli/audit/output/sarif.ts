import { createHash } from 'node:crypto';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import manifest from '../../../package.json' with { type: 'json' };
import { type AuditReport, type Finding, type Gap, RULES, type Severity } from '../../../shared/core/audit/index.js';
import { describeObject } from '../../../shared/core/kube/object-ref.js';
import { findingKey } from '../../../shared/core/audit/baseline.js';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';
const LEVELS: Readonly<Record<Severity, string>> = { error: 'error', warning: 'warning', info: 'note' };

/** SARIF 2.1.0. What could not be seen is a notification, not a result. */
export function toSarif({ findings, gaps, baseline }: AuditReport): object {
  const rules = Object.entries(RULES).map(([id, { severity, summary }]) => ({
    id,
    shortDescription: { text: summary },
    defaultConfiguration: { level: LEVELS[severity] },
  }));
  const invocation = {
    executionSuccessful: !gaps.some(({ mayHideBlockers }) => mayHideBlockers),
    toolExecutionNotifications: gaps.map(toNotification),
  };
  const run = {
    tool: { driver: { name: 'headroom', version: manifest.version, rules } },
    invocations: [invocation],
    results: [
      ...findings.map(toResult),
      ...(baseline?.accepted ?? []).map((each) => ({
        ...toResult(each),
        level: 'note',
        suppressions: [{ kind: 'external' }],
      })),
    ],
  };
  return { $schema: SCHEMA, version: '2.1.0', runs: [run] };
}

function toResult(finding: Finding): object {
  const { rule, severity, namespace, kind, name, message, mend, command } = finding;
  const fullyQualifiedName = [namespace, kind, name].filter((part) => part !== '').join('/');
  const identity = createHash('sha256').update(findingKey(finding));
  const about = message.startsWith(`${kind} ${name} `) ? '' : `${describeObject(finding)}: `;
  // Not every viewer undoes the escapes, and a command must be copied exactly.
  const run = command === undefined || /[{}[\]\\]/.test(command) ? '' : ` Run: ${command}`;
  return {
    ruleId: rule,
    ruleIndex: Object.keys(RULES).indexOf(rule),
    level: LEVELS[severity],
    message: plainMessage(`${about}${message} ${mend}${run}`),
    // GitHub refuses the whole file for one result without a physical location, so an object of a cluster gets a path.
    locations: [
      {
        ...physicalLocation(finding.file ?? `cluster/${fullyQualifiedName}`, finding.line),
        logicalLocations: [{ name, fullyQualifiedName, kind: 'resource' }],
      },
    ],
    partialFingerprints: { 'object/v2': identity.digest('hex') },
    ...(command !== undefined && { properties: { command } }),
  };
}

function toNotification(gap: Gap): object {
  return {
    level: gap.mayHideBlockers ? 'error' : 'warning',
    message: plainMessage(`${gap.message}. ${gap.effect}`),
    ...(gap.file !== undefined && { locations: [physicalLocation(gap.file, gap.line)] }),
  };
}

function physicalLocation(file: string, startLine = 1): object {
  return { physicalLocation: { artifactLocation: { uri: toUri(file) }, region: { startLine } } };
}

/** Code scanning looks a file up by its path in the repository, so one below the working folder stays relative. */
function toUri(file: string): string {
  const path = relative('.', file);
  const steps = path.split(sep);
  return isAbsolute(path) || steps[0] === '..'
    ? pathToFileURL(resolve(file)).href
    : steps.map(encodeURIComponent).join('/');
}

/** Even in plain text, SARIF reads braces as placeholders and brackets as links. */
function plainMessage(text: string): { text: string } {
  return { text: text.replace(/[{}]/g, '$&$&').replace(/[\\[\]]/g, '\\$&') };
}
