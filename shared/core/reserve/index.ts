// The public interface of kubelet reservations.
export { type Budget, type Calculation, calculateReservation, type Reservation } from './calculate.js';
export { checkNode, type LiveNode, liveNodeSchema, type NodeCheck, type ResourceCheck } from './check.js';
export { compareReservation, type Comparison } from './compare.js';
export { describeReserveProblem, type NodeInput, type Override, type Problem, type ProblemReason } from './input.js';
export { type InstanceSize, type InstanceTypes, instanceTypeSchema } from './instance-types.js';
export { calculateForNode, measureOverhead, type Overhead } from './live-node.js';
export { calculateGroup, type NodeGroup, type NodeGroups, readNodeGroups } from './node-groups.js';
export {
  kubeletArguments,
  MANIFEST_FORMATS,
  type ManifestFormat,
  reservationManifest,
  type ReservationSummary,
  summarizeReservation,
} from './outputs.js';
