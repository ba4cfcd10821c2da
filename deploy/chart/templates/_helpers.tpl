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

{{/* The processes that take events, each with the functions it serves. Each has an account of its own. */}}
{{- define "headroom.components" -}}
{{- if or (eq .Values.mode "deployment") .Values.knative.combined }}
functions: [scan, apply, cleanup]
{{- else }}
scan: [scan]
apply: [apply]
cleanup: [cleanup]
{{- end }}
{{- if .Values.reserve.enabled }}
reserve: [reserve]
{{- end }}
{{- end -}}

{{- define "headroom.servesWebhook" -}}
{{- if and .Values.admit.enabled (eq .Values.admit.kind "webhook") }}true{{ end -}}
{{- end -}}
