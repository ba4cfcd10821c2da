{{- if include "headroom.hasBroker" . }}
{{- $data := .Files.Get "functions.yaml" | fromYaml }}
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  {{- include "headroom.metadata" (list . "broker") | nindent 2 }}
  {{- with .Values.broker.class }}
  annotations:
    eventing.knative.dev/broker.class: {{ quote . }}
  {{- end }}
spec:
  # Few retries: a source's watch stalls while they last, and the resync makes up for a lost event.
  delivery:
    retry: {{ .Values.broker.retry }}
    backoffPolicy: exponential
    backoffDelay: PT0.5S
    deadLetterSink:
      {{- if .Values.broker.deadLetterSink }}
      {{- toYaml .Values.broker.deadLetterSink | nindent 6 }}
      {{- else }}
      {{- include "headroom.serviceRef" (list . "dead-letter") | nindent 6 }}
      {{- end }}
{{- range $component, $functions := include "headroom.components" . | fromYaml }}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  {{- include "headroom.metadata" (list $ $component) | nindent 2 }}
spec:
  broker: {{ include "headroom.nameOf" (list $ "broker") }}
  filters:
    - any:
        {{- if has "reserve" $functions }}
        - exact: { type: dev.headroom.reserve.requested }
        {{- else }}
        {{- $types := list }}
        {{- range $functions }}{{ $types = concat $types (get $data.functions .).resyncsOn }}{{ end }}
        {{- range uniq $types }}
        - exact: { type: {{ . }} }
        {{- end }}
        {{- $kinds := list }}
        {{- if eq (include "headroom.source" $) "watch" }}
        {{- range $functions }}{{ range (get $data.functions .).watches }}{{ $kinds = append $kinds (get $data.kinds .).kind }}{{ end }}{{ end }}
        {{- else }}
        {{- range include "headroom.watches" (list $ $functions) | fromYaml }}{{ range . }}{{ $kinds = append $kinds .kind }}{{ end }}{{ end }}
        {{- end }}
        {{- range uniq $kinds }}
        - exact: { kind: {{ . }} }
        {{- end }}
        {{- end }}
  subscriber:
    {{- include "headroom.serviceRef" (list $ $component) | nindent 4 }}
{{- end }}
{{- end }}
