{{- if include "headroom.servesWebhook" . }}
{{- $of := list . "admit" }}
{{- $name := include "headroom.nameOf" $of }}
{{- $settings := include "headroom.settings" . | fromYaml }}
{{- /* A selector has no "or", so each way in gets an entry, and leaves out what the earlier entries took. */}}
{{- $entries := list (dict "name" "defaults" "labels" (list (dict "key" "headroom.dev/limit" "operator" "Exists"))) }}
{{- $notTaken := list (dict "key" "headroom.dev/limit" "operator" "DoesNotExist") }}
{{- if compact (values .Values.admit.ratios) }}
{{- range list (list "ratios" "headroom.dev/overrides") (list "openshift" "clusterresourceoverrides.admission.autoscaling.openshift.io/enabled") }}
{{- $entries = append $entries (dict "name" (first .) "labels" (append $notTaken (dict "key" (last .) "operator" "In" "values" (list "true")))) }}
{{- $notTaken = append $notTaken (dict "key" (last .) "operator" "NotIn" "values" (list "true")) }}
{{- end }}
{{- end }}
{{- /* These two are for a namespace's first pods, which often come before its first scan. */}}
{{- $unsettled := append $notTaken (dict "key" "headroom.dev/status" "operator" "NotIn" "values" (list "held" "foreign" "invalid" "observed")) }}
{{- $isNamed := include "headroom.inNamespaces" $settings.HEADROOM_NAMESPACES }}
{{- $isAllowed := printf "!%s" (include "headroom.inNamespaces" $settings.HEADROOM_EXCLUDE) }}
{{- $entries = append $entries (dict "name" "named" "labels" $unsettled "when" (printf "%s && %s" $isNamed $isAllowed)) }}
{{- $selected := include "headroom.matchExpressions" $settings.HEADROOM_NAMESPACE_SELECTOR | fromJsonArray }}
{{- $entries = append $entries (dict "name" "labelled" "labels" (concat $unsettled $selected) "when" (printf "!%s && %s" $isNamed $isAllowed)) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- $metadata := include "headroom.clusterMetadata" $of | fromYaml }}
  {{- set $metadata "name" (include "headroom.webhookConfiguration" .) | toYaml | nindent 2 }}
  {{- if .Values.admit.certificate.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  {{- range $entries }}
  - name: {{ .name }}.admit.headroom.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    # For a sidecar that is injected afterwards, and for a default that LimitRanger puts back.
    reinvocationPolicy: IfNeeded
    rules:
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced }
    namespaceSelector:
      matchExpressions:
        {{- range .labels }}
        - {{ toJson . }}
        {{- end }}
    matchConditions:
      {{- with .when }}
      - { name: targeted, expression: {{ quote . }} }
      {{- end }}
      - { name: not-the-probe, expression: "object.metadata.?annotations[?'headroom.dev/probe'].orValue('raise') == 'raise'" }
    clientConfig:
      service: { namespace: {{ $.Release.Namespace | quote }}, name: {{ $name }}, path: /admit, port: 443 }
  {{- end }}
{{- end }}
