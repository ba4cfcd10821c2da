{{/* "lookup" cannot tell, since it is empty under Argo CD too. Only a bare "helm template" lists no kinds. */}}
{{- define "headroom.seesCluster" -}}
{{- if .Capabilities.APIVersions.Has "v1/Namespace" }}true{{ end -}}
{{- end -}}

{{/* knative or deployment. */}}
{{- define "headroom.mode" -}}
{{- $mode := .Values.mode -}}
{{- if eq $mode "auto" -}}
{{- $mode = "knative" -}}
{{- range $api, $kind := dict "serving.knative.dev/v1" "Service" "sources.knative.dev/v1" "ApiServerSource" -}}
{{- $isServed := or ($.Capabilities.APIVersions.Has $api) ($.Capabilities.APIVersions.Has (printf "%s/%s" $api $kind)) -}}
{{- if and (include "headroom.seesCluster" $) (not $isServed) }}{{ $mode = "deployment" }}{{ end -}}
{{- end -}}
{{- end -}}
{{- $mode -}}
{{- end -}}

{{/* What feeds the Knative Services: apiserver or watch. Empty where there are none. */}}
{{- define "headroom.source" -}}
{{- if eq (include "headroom.mode" .) "knative" }}{{ .Values.knative.source }}{{ end -}}
{{- end -}}

{{- define "headroom.hasBroker" -}}
{{- if and .Values.broker.enabled (include "headroom.source" .) }}true{{ end -}}
{{- end -}}

{{/* The processes that take events, each with the functions it serves. Each has an account of its own. */}}
{{- define "headroom.components" -}}
{{- if or (eq (include "headroom.mode" .) "deployment") .Values.knative.combined }}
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

{{/* The account of the Job that reconciles after an install or a change. Empty where there is no such Job. */}}
{{- define "headroom.reconcileAccount" -}}
{{- if and (eq (include "headroom.source" .) "apiserver") .Values.knative.reconcileJob -}}
{{- empty .Values.knative.combined | ternary "reconcile" "functions" -}}
{{- end -}}
{{- end -}}

{{- define "headroom.servesWebhook" -}}
{{- if and .Values.admit.enabled (eq .Values.admit.kind "webhook") }}true{{ end -}}
{{- end -}}

{{/* Webhooks are called in the order of these names. admit comes last, so that it displaces no other's memory settings. */}}
{{- define "headroom.webhookConfiguration" -}}
zz-{{ include "headroom.nameOf" (list . "admit") }}
{{- end -}}

{{/* Whether admit makes its own certificate, and so may write its webhook configuration's caBundle. */}}
{{- define "headroom.makesCertificate" -}}
{{- if and (include "headroom.servesWebhook" .) (not .Values.admit.certificate.certManager) }}true{{ end -}}
{{- end -}}

{{- define "headroom.probes" -}}
{{- if and .Values.confinement.enabled .Values.settings.probe }}true{{ end -}}
{{- end -}}
