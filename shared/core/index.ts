// The package's public interface. Everything named here is kept working across releases.
export { type ApplyInput, type ApplyPlan, decideApply } from './apply.js';
export { type Blocker, type BlockerReason, type PodBlocker, podBlockers } from './blockers.js';
export { type CleanupInput, type CleanupPlan, decideCleanup } from './cleanup.js';
export { InputError } from './errors.js';
export { Evidence, type EvidenceKind, type Findings, type FoundBlocker } from './evidence.js';
export { foreignPolicies, type ForeignPolicy, type ResourceQuota, resourceQuotaSchema } from './foreign.js';
export { IDENTITIES, type Identity, type Status } from './identity.js';
export type { Parsed } from './json.js';
export { type LimitRange, limitRangeSchema } from './limit-range.js';
export { type Namespace, type NamespacePatch, namespaceSchema } from './objects.js';
export { type Container, type PodSpec, podSpecSchema, type Resources } from './pod.js';
export { formatQuantity, Gi, Ki, Mi, MILLI, ONE, parseQuantity, type Quantity } from './quantity.js';
export { decideScan, readScan, type ScanInput, type ScanRecord } from './scan.js';
export { matchesSelector, parseSelector, type Selector } from './selector.js';
export { type Defaults, parseSettings, type Settings, type SettingValues } from './settings.js';
export { type Hold, readState, type State, tokenOf } from './state.js';
export { type Installs, type Targeting, targetingOf } from './targets.js';
