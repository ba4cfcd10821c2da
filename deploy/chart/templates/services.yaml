{{- if eq (include "headroom.mode" .) "knative" }}
{{- $kept := list }}
{{- if eq (include "headroom.source" .) "apiserver" }}
{{- /* A pod that stops would start its own function again: scan hears of pods, and apply of the quotas that count them. */}}
{{- $kept = list "scan" "apply" "functions" }}
{{- else if or .Values.monitoring.podMonitor .Values.monitoring.alerts .Values.monitoring.dashboard }}
{{- /* Monitoring needs scan's gauges. */}}
{{- $kept = list "scan" "functions" }}
{{- end }}
{{- $components := keys (include "headroom.components" . | fromYaml) | sortAlpha }}
{{- if and .Values.broker.enabled (not .Values.broker.deadLetterSink) }}
{{- $components = append $components "dead-letter" }}
{{- include "headroom.account" (dict "root" . "component" "dead-letter") }}
{{- end }}
{{- range $component := $components }}
{{- $of := list $ $component }}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    metadata:
      labels:
        {{- include "headroom.selectorLabels" $of | nindent 8 }}
      annotations:
        autoscaling.knative.dev/min-scale: {{ max $.Values.knative.minScale (has $component $kept | ternary 1 0) | quote }}
        autoscaling.knative.dev/max-scale: {{ $.Values.knative.maxScale | quote }}
        # queue-proxy has no memory limit of its own, and one container without a limit exposes the whole pod.
        queue.sidecar.serving.knative.dev/memory-resource-request: {{ $.Values.knative.queueProxy.memoryRequest | quote }}
        queue.sidecar.serving.knative.dev/memory-resource-limit: {{ $.Values.knative.queueProxy.memoryLimit | quote }}
    spec:
      {{- include "headroom.podBasics" $of | nindent 6 }}
      containers:
        - {{ include "headroom.container" (list $ (eq $component "functions" | ternary "" $component)) | indent 10 | trim }}
          args: [serve]
          readinessProbe:
            httpGet: { path: /health/readiness }
          livenessProbe:
            httpGet: { path: /health/liveness }
            timeoutSeconds: 5
            failureThreshold: 6
{{- end }}
{{- end }}
