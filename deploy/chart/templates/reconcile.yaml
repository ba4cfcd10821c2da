{{- with include "headroom.reconcileAccount" . }}
{{- $of := list $ "reconcile" }}
{{- if eq . "reconcile" }}
{{- include "headroom.account" (dict "root" $ "component" . "does" (list "scan" "apply" "cleanup")) }}
{{- end }}
{{- $basics := include "headroom.plainPodBasics" (list $ .) }}
{{- $container := include "headroom.container" (list $ "") }}
---
# A PingSource sends nothing when it is created. This is no hook, so Helm neither waits for it nor fails with it.
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, so each change of its pod, the settings included, gives it another name. */}}
  {{- $metadata := include "headroom.metadata" $of | fromYaml }}
  {{- $hash := print $.Chart.Version $basics $container | sha256sum | trunc 8 }}
  {{- set $metadata "name" (printf "%s-%s" $metadata.name $hash) | toYaml | nindent 2 }}
spec:
  template:
    metadata:
      labels:
        {{- include "headroom.selectorLabels" $of | nindent 8 }}
    spec:
      {{- $basics | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ $container | indent 10 | trim }}
          # Flux waits for Jobs, and one namespace's failure must not fail the release. The resync tries it again.
          args: [reconcile, --fail-on=never]
{{- end }}
