{{- if eq .Values.mode "knative" }}
{{- $receivers := include "headroom.components" . | fromYaml }}
{{- if .Values.broker.enabled }}
{{- /* reserve's sources stay direct: through the Broker, tenants' releases would reach the other functions too. */}}
{{- $receivers = set (pick $receivers "reserve") "broker" (list "scan" "apply" "cleanup") }}
{{- end }}
{{- range $receiver, $functions := $receivers }}
{{- $sink := include "headroom.serviceRef" (list $ $receiver) }}
{{- if eq $receiver "broker" }}
{{- $sink = printf "ref:\n  apiVersion: eventing.knative.dev/v1\n  kind: Broker\n  name: %s" (include "headroom.nameOf" (list $ "broker")) }}
{{- end }}
{{- range $source, $wakes := include "headroom.wakes" (list $ $functions) | fromYaml }}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  {{- include "headroom.metadata" (list $ (printf "%s-%s" $receiver $source)) | nindent 2 }}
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
