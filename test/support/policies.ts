import { expect, onTestFinished, vi } from 'vitest';

export const NO_LARGE_LIMIT = {
  expression:
    "object.spec.containers.all(c, !quantity(c.?resources.?limits.?memory.orValue('0')).isGreaterThan(quantity('8Gi')))",
  message: 'no memory limit above 8Gi',
};

const object = (kind, name, spec) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind,
  metadata: { name },
  spec,
});

/**
 * A ValidatingAdmissionPolicy for one namespace, in force from when `attempt` meets it until the test ends. Gives a
 * function that lifts it earlier.
 */
export async function enforce(
  world,
  { namespace, resource, expression = 'false', message, action = 'Deny', operations = ['CREATE', 'UPDATE'], attempt },
) {
  const name = `${resource}-${namespace}`;
  const matchResources = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } } };
  const rule = { apiGroups: [''], apiVersions: ['v1'], operations, resources: [resource] };
  const binding = object('ValidatingAdmissionPolicyBinding', name, {
    policyName: name,
    validationActions: [action],
    matchResources,
  });
  await world.apply(
    object('ValidatingAdmissionPolicy', name, {
      matchConstraints: { resourceRules: [rule] },
      validations: [{ expression, message }],
    }),
    binding,
  );
  const isMet = async () => JSON.stringify(await attempt()).includes(message);
  await expect.poll(isMet).toBe(true);
  const lift = async () => {
    await world.admin.send('DELETE', await world.pathOf(binding));
    // The server takes a moment to forget a policy.
    await vi.waitUntil(async () => !(await isMet()), { timeout: 30_000 });
  };
  onTestFinished(lift);
  return lift;
}
