{{- $handlers := include "headroom.components" . | fromYaml }}
{{- if .Values.broker.enabled }}
{{- /* reserve's events stay direct: through the Broker, tenants' releases would reach the other functions too. */}}
{{- $handlers = set (pick $handlers "reserve") "broker" (list "scan" "apply" "cleanup") }}
{{- end }}
{{- $source := include "headroom.source" . }}
{{- $fed := list }}
{{- range $handlers }}{{ $fed = concat $fed . }}{{ end }}
{{- $account := dict "root" . "component" "sources" "rules" (include "headroom.watchRules" (list . $fed)) }}
{{- if eq $source "watch" }}
{{- include "headroom.account" (set $account "settingsVerbs" (list "get" "list" "watch")) }}
{{- include "headroom.containerSource" (list . (keys $handlers)) }}
{{- else if $source }}
{{- /* The name of the adapters' namespace, and of their account in it. */}}
{{- $adapters := include "headroom.nameOf" (list . "sources") }}
---
# Only a LimitRange can give an adapter a memory limit. In a namespace of their own it can stand before the first
# adapter starts, and it meets nobody else's pods or policies.
apiVersion: v1
kind: Namespace
metadata:
  {{- include "headroom.clusterMetadata" (list . "sources") | nindent 2 }}
---
apiVersion: v1
kind: LimitRange
metadata:
  namespace: {{ $adapters }}
  {{- include "headroom.clusterMetadata" (list . "adapters") | nindent 2 }}
spec:
  limits:
    # The limit must never bind, and an adapter lists every pod of the cluster when it starts.
    - type: Container
      default: { memory: 32Gi }
      defaultRequest: { memory: 64Mi }
{{- include "headroom.account" (set $account "namespace" $adapters) }}
{{- range $handler, $functions := $handlers }}
{{- $sink := include "headroom.sink" (list $ $handler) }}
{{- range $name, $resources := include "headroom.watches" (list $ $functions) | fromYaml }}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  namespace: {{ $adapters }}
  {{- include "headroom.clusterMetadata" (list $ (printf "%s-%s" $handler $name)) | nindent 2 }}
  annotations:
    # Knative would review every verb, kind and namespace again at each change of any Namespace.
    features.knative.dev/apiserversource-skip-permissions-check: "true"
spec:
  # With the object in the event, a harmless change costs no API request.
  mode: Resource
  serviceAccountName: {{ $adapters }}
  # One watch for each kind. With any other selector a new adapter lists each kind in each namespace, and is blind meanwhile.
  namespaceSelector: {}
  resources:
    {{- toYaml $resources | nindent 4 }}
  sink:
    {{- $sink | nindent 4 }}
      namespace: {{ $.Release.Namespace | quote }}
{{- end }}
---
apiVersion: sources.knative.dev/v1
kind: PingSource
metadata:
  {{- include "headroom.metadata" (list $ (printf "%s-resync" $handler)) | nindent 2 }}
spec:
  schedule: {{ $.Values.knative.resyncSchedule | quote }}
  sink:
    {{- $sink | nindent 4 }}
{{- end }}
{{- end }}
