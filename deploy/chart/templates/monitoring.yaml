{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "headroom.metadata" (list . "metrics") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: headroom
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  # The alerts tell the functions apart by it.
  podTargetLabels: [app.kubernetes.io/component]
  podMetricsEndpoints:
    # Straight to the container: a scrape through queue-proxy would keep a function from scaling to zero.
    - port: {{ eq (include "headroom.mode" .) "knative" | ternary "user-port" "http" }}
      # Keeps the namespace label of headroom_pods from being renamed.
      honorLabels: true
    {{- if eq (include "headroom.source" .) "watch" }}
    - port: http
    {{- end }}
    {{- if include "headroom.servesWebhook" . }}
    - port: https
      scheme: https
      tlsConfig:
        {{- if include "headroom.makesCertificate" . }}
        # Each replica signs its own certificate, which only the API server is told of.
        insecureSkipVerify: true
        {{- else }}
        serverName: {{ include "headroom.nameOf" (list . "admit") }}.{{ .Release.Namespace }}.svc
        ca:
          secret: { name: {{ include "headroom.nameOf" (list . "admit") }}, key: ca.crt }
        {{- end }}
    {{- end }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "headroom.metadata" (list . "dashboard") | nindent 2 }}
    {{- mergeOverwrite (dict "grafana_dashboard" "1") (.Values.monitoring.labels | default dict) | toYaml | nindent 4 }}
data:
  headroom.json: {{ .Files.Get "dashboard.yaml" | fromYaml | toJson | quote }}
{{- end }}
