{{- $receivers := include "headroom.components" . | fromYaml }}
{{- if .Values.broker.enabled }}
{{- /* reserve's events stay direct: through the Broker, tenants' releases would reach the other functions too. */}}
{{- $receivers = set (pick $receivers "reserve") "broker" (list "scan" "apply" "cleanup") }}
{{- end }}
{{- if eq (include "headroom.source" .) "watch" }}
{{- include "headroom.containerSource" (list . (keys $receivers)) }}
{{- else if include "headroom.source" . }}
{{- range $receiver, $functions := $receivers }}
{{- $sink := include "headroom.sink" (list $ $receiver) }}
{{- range $source, $wakes := include "headroom.wakes" (list $ $functions) | fromYaml }}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  {{- include "headroom.metadata" (list $ (printf "%s-%s" $receiver $source)) | nindent 2 }}
  {{- if not $.Values.knative.checkPermissions }}
  annotations:
    # Knative would review every verb, kind and namespace again at each change of any Namespace, before it watches a new one.
    features.knative.dev/apiserversource-skip-permissions-check: "true"
  {{- end }}
spec:
  # With the object in the event, a harmless change costs no API request.
  mode: Resource
  serviceAccountName: {{ include "headroom.nameOf" (list $ "sources") }}
  {{- if hasKey $wakes "namespaceSelector" }}
  namespaceSelector:
    {{- toYaml $wakes.namespaceSelector | nindent 4 }}
  {{- end }}
  resources:
    {{- toYaml $wakes.kinds | nindent 4 }}
  sink:
    {{- $sink | nindent 4 }}
{{- end }}
---
apiVersion: sources.knative.dev/v1
kind: PingSource
metadata:
  {{- include "headroom.metadata" (list $ (printf "%s-resync" $receiver)) | nindent 2 }}
spec:
  schedule: {{ $.Values.knative.resyncSchedule | quote }}
  sink:
    {{- $sink | nindent 4 }}
{{- end }}
{{- end }}
