{{- if .Values.cleanupOnUninstall }}
{{- $of := list . "uninstall" }}
{{- /* After the release is deleted, not before: by then no function has the right to put a default back. */}}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- include "headroom.account" (dict "root" . "component" "uninstall" "does" (list "cleanup") "annotations" $hook) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- include "headroom.selectorLabels" $of | nindent 8 }}
    spec:
      {{- include "headroom.plainPodBasics" $of | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "headroom.container" (list . "") | indent 10 | trim }}
          args: [cleanup, --all, --force, --yes]
{{- end }}
