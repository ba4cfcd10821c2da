{{- if .Values.confinement.enabled }}
{{- $identity := include "headroom.identity" . | fromYaml }}
{{- $accounts := list }}
{{- range append (keys (include "headroom.components" . | fromYaml)) (include "headroom.reconcileAccount" .) | compact | uniq | sortAlpha }}
{{- $accounts = append $accounts (printf "system:serviceaccount:%s:%s" $.Release.Namespace (include "headroom.nameOf" (list $ .))) }}
{{- end }}
# RBAC cannot narrow "patch namespaces" to some keys, nor "create limitranges" to one name. This does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "headroom.clusterMetadata" (list . "confinement") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [namespaces, limitranges, configmaps]
  matchConditions:
    - name: headroom-accounts
      expression: {{ printf "request.userInfo.username in %s" (toJson $accounts) | quote }}
  variables:
    - name: resource
      expression: request.resource.resource
    - name: versions
      expression: "[object, oldObject].filter(each, each != null)"
    - name: isScan
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ include "headroom.nameOf" (list . "scan") }}"
    - name: ownLabels
      expression: "variables.isScan ? [] : ['headroom.dev/status', 'headroom.dev/limit']"
    - name: ownAnnotations
      expression: "['headroom.dev/scan'] + (variables.isScan ? [] : ['{{ $identity.state }}', '{{ $identity.ack }}'])"
  validations:
    {{- range $part, $own := dict "labels" "ownLabels" "annotations" "ownAnnotations" }}
    - message: Headroom may change only its own {{ $part }} of a Namespace
      reason: Forbidden
      expression: >-
        variables.resource != 'namespaces' || variables.versions.all(each,
          each.metadata.?{{ $part }}.orValue({}).all(key,
            key in variables.{{ $own }} || object.metadata.?{{ $part }}[?key] == oldObject.metadata.?{{ $part }}[?key]))
    {{- end }}
    - message: Headroom may remove an acknowledgement, but never write one
      reason: Forbidden
      expression: >-
        variables.resource != 'namespaces' ||
        !object.metadata.?annotations[?'{{ $identity.ack }}'].hasValue() ||
        object.metadata.?annotations[?'{{ $identity.ack }}'] == oldObject.metadata.?annotations[?'{{ $identity.ack }}']
    - message: Headroom may not change the finalizers or owners of a Namespace
      reason: Forbidden
      expression: >-
        variables.resource != 'namespaces' ||
        (object.metadata.?finalizers == oldObject.metadata.?finalizers &&
         object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences)
    - message: Headroom may write only its own LimitRange
      reason: Forbidden
      expression: >-
        variables.resource != 'limitranges' || variables.versions.all(each,
          each.metadata.name == '{{ $identity.limitRange }}' &&
          each.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == '{{ $identity.managedBy }}')
    - message: Headroom may write only its own ConfigMaps
      reason: Forbidden
      expression: >-
        variables.resource != 'configmaps' || variables.versions.all(each,
          each.metadata.name.endsWith('-kubelet-reservations') &&
          each.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'headroom')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "headroom.clusterMetadata" (list . "confinement") | nindent 2 }}
spec:
  policyName: {{ include "headroom.nameOf" (list . "confinement") }}
  validationActions: [Deny]
{{- end }}
