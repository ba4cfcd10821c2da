export { type Coverage, coverageOf } from '../kube/coverage.js';
export { type Budget as DisruptionBudget, budgetSchema as disruptionBudgetSchema } from './budget.js';
export { type RolloutInput, type RolloutNamespace, type RolloutNode, type DryRunResult, dryRunKey } from './input.js';
export { type Controller, parseController } from './controller.js';
export { parseRolloutPod, type RolloutPod } from './pod.js';
export { planRollout, type RolloutPlan } from './plan.js';
export { INCLUDABLE_REASONS, SKIP_REASONS, type SkipReason, type Step as RolloutStep } from './step.js';
