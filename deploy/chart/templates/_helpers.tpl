{{- define "headroom.name" -}}
{{- contains "headroom" .Release.Name | ternary .Release.Name (printf "%s-headroom" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{/* These take (root, component). */}}
{{- define "headroom.nameOf" -}}
{{- include "headroom.name" (first .) }}-{{ last . -}}
{{- end -}}

{{- define "headroom.selectorLabels" -}}
app.kubernetes.io/name: headroom
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Callers may add labels straight after it. */}}
{{- define "headroom.clusterMetadata" -}}
name: {{ include "headroom.nameOf" . }}
labels:
  {{- include "headroom.selectorLabels" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{- define "headroom.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "headroom.clusterMetadata" . }}
{{- end -}}

{{- define "headroom.serviceRef" -}}
ref:
  apiVersion: serving.knative.dev/v1
  kind: Service
  name: {{ include "headroom.nameOf" . }}
{{- end -}}

{{/* Takes (root, a component or "broker"), and gives a source's sink. */}}
{{- define "headroom.sink" -}}
{{- if eq (last .) "broker" -}}
ref:
  apiVersion: eventing.knative.dev/v1
  kind: Broker
  name: {{ include "headroom.nameOf" . }}
{{- else -}}
{{- include "headroom.serviceRef" . -}}
{{- end -}}
{{- end -}}
