{{/*
A right that RBAC cannot narrow enough, together with the policy that does. Takes root, component, accounts, rule (of the
role), resourceRule (of the policy) and the policy's message and expression.

The right must never exist without the policy. Helm creates a List's items in their order, after every kind that it knows,
so the binding comes last. It removes the kinds that it knows first, so the role goes first. The waves tell Argo CD the same.
*/}}
{{- define "headroom.confinedRight" -}}
{{- $of := list .root .component -}}
{{- $name := include "headroom.nameOf" $of -}}
{{- $metadata := include "headroom.clusterMetadata" $of -}}
{{- $users := list -}}
{{- range .accounts }}{{ $users = append $users (printf "system:serviceaccount:%s:%s" $.root.Release.Namespace .) }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- $metadata | nindent 2 }}
  annotations: { argocd.argoproj.io/sync-wave: "-1" }
rules:
  - {{ toJson .rule }}
---
apiVersion: v1
kind: List
# Only "helm lint" reads this name.
metadata: { name: {{ $name }} }
items:
  {{- if .root.Values.confinement.enabled }}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata:
      {{- $metadata | nindent 6 }}
      annotations: { argocd.argoproj.io/sync-wave: "-2" }
    spec:
      failurePolicy: Fail
      matchConstraints:
        resourceRules:
          - {{ toJson .resourceRule }}
      matchConditions:
        - name: headroom-accounts
          expression: {{ printf "request.userInfo.username in %s" (toJson $users) | quote }}
      validations:
        - { reason: Forbidden, message: {{ quote .message }}, expression: {{ quote .expression }} }
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata:
      {{- $metadata | nindent 6 }}
      annotations: { argocd.argoproj.io/sync-wave: "-2" }
    spec:
      policyName: {{ $name }}
      validationActions: [Deny]
  {{- end }}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      {{- $metadata | nindent 6 }}
      annotations: { argocd.argoproj.io/sync-wave: "-1" }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
    subjects:
      {{- range .accounts }}
      - { kind: ServiceAccount, name: {{ . }}, namespace: {{ $.root.Release.Namespace | quote }} }
      {{- end }}
{{- end -}}
