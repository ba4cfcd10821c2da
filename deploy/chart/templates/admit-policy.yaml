{{- if and .Values.admit.enabled (eq .Values.admit.kind "policy") }}
{{- $isStable := or (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy") (semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version) }}
{{- $version := $isStable | ternary "v1" "v1beta1" }}
{{- $request := (include "headroom.settings" . | fromYaml).HEADROOM_MEMORY_REQUEST }}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "headroom.clusterMetadata" (list . "admit") | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - { key: headroom.dev/limit, operator: Exists }
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods] }
  matchConditions:
    # A default could break these, and the policy does not work out whether it would.
    - name: no-pod-level-resources
      expression: "!has(object.spec.resources)"
    - name: not-the-probe
      expression: "!object.metadata.?annotations[?'headroom.dev/probe'].hasValue()"
  variables:
    # The policy cannot tell one workload from another, so it gives nothing where scan lists any as blocked.
    - name: limit
      expression: >-
        namespaceObject.metadata.?annotations[?'headroom.dev/scan'].orValue('').contains('"blocked":[')
        ? '0' : namespaceObject.metadata.labels['headroom.dev/limit']
    - name: configured
      expression: >-
        {{- range include "headroom.namespaceLimits" . | fromJsonArray }}
        namespaceObject.metadata.name.matches('^{{ .pattern | replace "?" "." | replace "*" ".*" }}$') ? '{{ .request | default $request }}' :
        {{- end }}
        '{{ $request }}'
    - name: request
      expression: "quantity(variables.configured).isGreaterThan(quantity(variables.limit)) ? variables.limit : variables.configured"
    - name: containers
      expression: >-
        object.spec.?initContainers.orValue([]).transformList(i, c, {'path': dyn('/spec/initContainers/' + string(i)), 'spec': dyn(c)}) +
        object.spec.containers.transformList(i, c, {'path': dyn('/spec/containers/' + string(i)), 'spec': dyn(c)})
    # Those without a limit, and those to which LimitRanger gave ours although they request more.
    - name: treated
      expression: >-
        !quantity(variables.limit).isGreaterThan(quantity('0')) ? [] : variables.containers.filter(c,
          !c.spec.?resources.?limits.?memory.hasValue() ||
          (quantity(string(c.spec.resources.limits.memory)) == quantity(variables.limit) &&
           quantity(string(c.spec.resources.?requests.?memory.orValue('0'))).isGreaterThan(quantity(variables.limit))))
    - name: defaulted
      expression: >-
        object.metadata.?annotations[?'headroom.dev/defaulted'].optMap(earlier, earlier + ',').orValue('') +
        variables.treated.map(c, string(c.spec.name)).join(',')
  mutations:
    # JSONPatch, because an apply configuration fails on a pod that repeats a port or the name of a variable.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.treated.filter(c, !has(c.spec.resources.limits)).map(c,
            JSONPatch{op: 'add', path: string(c.path) + '/resources/limits', value: {}}) +
          variables.treated.map(c, JSONPatch{
            op: 'add',
            path: string(c.path) + '/resources/limits/memory',
            value: quantity(string(c.spec.resources.?requests.?memory.orValue('0'))).isGreaterThan(quantity(variables.limit))
              ? string(c.spec.resources.requests.memory) : variables.limit}) +
          variables.treated.filter(c, !has(c.spec.resources.requests)).map(c,
            JSONPatch{op: 'add', path: string(c.path) + '/resources/requests', value: {}}) +
          variables.treated.filter(c, !c.spec.resources.?requests.?memory.hasValue()).map(c,
            JSONPatch{op: 'add', path: string(c.path) + '/resources/requests/memory', value: variables.request}) +
          (size(variables.treated) == 0 ? [] : [has(object.metadata.annotations)
            ? JSONPatch{op: 'add', path: '/metadata/annotations/headroom.dev~1defaulted', value: variables.defaulted}
            : JSONPatch{op: 'add', path: '/metadata/annotations', value: {'headroom.dev/defaulted': variables.defaulted}}])
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "headroom.clusterMetadata" (list . "admit") | nindent 2 }}
spec:
  policyName: {{ include "headroom.nameOf" (list . "admit") }}
{{- end }}
