{{- $of := list . "admit" }}
{{- $name := include "headroom.nameOf" $of }}
{{- $certificate := .Values.admit.certificate }}
{{- if include "headroom.makesCertificate" . }}
{{- $same := list }}
{{- range list "name" "rules" "failurePolicy" "matchPolicy" "namespaceSelector" "objectSelector" "matchConditions" "sideEffects" "timeoutSeconds" "admissionReviewVersions" "reinvocationPolicy" "clientConfig.?url" "clientConfig.?service" }}
{{- $same = append $same (printf "hook.?%[1]s == old.?%[1]s" .) }}
{{- end }}
{{- include "headroom.confinedRight" (dict "root" . "component" "admit-certificate" "accounts" (list $name)
  "rule" (dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "mutatingwebhookconfigurations") "resourceNames" (list (include "headroom.webhookConfiguration" .)) "verbs" (list "list" "watch" "patch"))
  "resourceRule" (dict "apiGroups" (list "admissionregistration.k8s.io") "apiVersions" (list "v1") "operations" (list "UPDATE") "resources" (list "mutatingwebhookconfigurations"))
  "message" "Headroom may change only the caBundle of its webhooks"
  "expression" (printf "object.?webhooks.orValue([]).size() == oldObject.webhooks.size() && object.webhooks.all(hook, oldObject.webhooks.exists(old, %s))" (join " && " $same))) }}
{{- else if include "headroom.servesWebhook" . }}
{{- if not $certificate.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
spec:
  secretName: {{ $name }}
  commonName: {{ $name }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef: {{ $certificate.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- end }}
