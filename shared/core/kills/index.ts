export { kubeletStatsSchema } from '../kube/kubelet-stats.js';
export type { Kill, KillsReport, Suspect } from './kill.js';
export type { ReadError as KillGap } from '../base/errors.js';
export { findKills } from './kills.js';
export type { KillsInput } from './cluster-index.js';
export { type LoggedKill, type TalosLog, TalosLogReader } from './talos-log.js';
export { type EventTrace, eventTraceSchema, type PodTrace, podTraceSchema } from './traces.js';
