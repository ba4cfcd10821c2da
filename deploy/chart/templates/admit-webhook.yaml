{{- if include "headroom.servesWebhook" . }}
{{- $of := list . "admit" }}
{{- $name := include "headroom.nameOf" $of }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $certificate := .Values.admit.certificate }}
{{- $caBundle := "" }}
{{- if $certificate.certManager }}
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
  dnsNames: [{{ $host }}]
  issuerRef: {{ $certificate.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- else }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- if not (hasKey $data "ca.crt") }}
{{- $ca := genCA $name 3650 }}
{{- $leaf := genSignedCert $name nil (list $host) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
{{- $caBundle = get $data "ca.crt" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "headroom.clusterMetadata" $of | nindent 2 }}
  {{- if $certificate.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  {{- /* A selector has no "or", so each label gets an entry, and leaves out what an earlier entry took. */}}
  {{- $entries := list (list "defaults" "headroom.dev/limit") }}
  {{- if compact (values .Values.admit.ratios) }}
  {{- $entries = concat $entries (list (list "ratios" "headroom.dev/overrides") (list "openshift" "clusterresourceoverrides.admission.autoscaling.openshift.io/enabled")) }}
  {{- end }}
  {{- $notTaken := list (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list .Release.Namespace)) }}
  {{- range $entries }}
  {{- $isDefaults := eq (first .) "defaults" }}
  {{- $key := last . }}
  - name: {{ first . }}.admit.headroom.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    # So that a sidecar which another webhook injects afterwards is covered too.
    reinvocationPolicy: IfNeeded
    rules:
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced }
    namespaceSelector:
      matchExpressions:
        {{- range append $notTaken ($isDefaults | ternary (dict "key" $key "operator" "Exists") (dict "key" $key "operator" "In" "values" (list "true"))) }}
        - {{ toJson . }}
        {{- end }}
    clientConfig:
      service: { namespace: {{ $.Release.Namespace | quote }}, name: {{ $name }}, path: /admit, port: 443 }
      {{- with $caBundle }}
      caBundle: {{ . }}
      {{- end }}
  {{- $notTaken = append $notTaken ($isDefaults | ternary (dict "key" $key "operator" "DoesNotExist") (dict "key" $key "operator" "NotIn" "values" (list "true"))) }}
  {{- end }}
{{- end }}
