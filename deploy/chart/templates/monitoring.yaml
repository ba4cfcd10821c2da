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
  podMetricsEndpoints:
    # Straight to the container: a scrape through queue-proxy would keep a function from scaling to zero.
    - port: {{ eq .Values.mode "knative" | ternary "user-port" "http" }}
    {{- if include "headroom.servesWebhook" . }}
    - port: https
      scheme: https
      tlsConfig:
        serverName: {{ include "headroom.nameOf" (list . "admit") }}.{{ .Release.Namespace }}.svc
        ca:
          secret: { name: {{ include "headroom.nameOf" (list . "admit") }}, key: ca.crt }
    {{- end }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "headroom.metadata" (list . "alerts") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: headroom
      rules:
        - alert: HeadroomResyncFailing
          # The window bridges the time for which a function is scaled to zero.
          expr: max by (namespace) (max_over_time(headroom_resync_failed[10m])) == 1
          for: 20m
          labels: { severity: warning }
          annotations:
            summary: Headroom's resync keeps failing
            description: The error lines in the log of Headroom's pods name the cause. "headroom reconcile --dry-run" shows it too.
        - alert: HeadroomResyncMissing
          expr: absent(sum(increase(headroom_resyncs_total[90m])) > 0)
          for: 90m
          labels: { severity: warning }
          annotations:
            summary: Headroom has run no resync for hours
            description: Its pods are down or not scraped, or its PingSources are not ready.
        {{- range $status, $mend := dict "held" "Mend the blocker, then acknowledge the hold" "invalid" "Mend or remove its state annotation" }}
        - alert: HeadroomNamespace{{ title $status }}
          # From kube-state-metrics, since a function that is scaled to zero cannot be scraped.
          expr: max by (namespace) (kube_namespace_labels{label_headroom_dev_status="{{ $status }}"}) == 1
          for: {{ $.Values.monitoring.unprotectedFor }}
          labels: { severity: warning }
          annotations:
            summary: Namespace {{ "{{ $labels.namespace }}" }} has been {{ $status }} for {{ $.Values.monitoring.unprotectedFor }}
            description: New pods there may get no memory limit. {{ $mend }}; "headroom status" shows how.
        {{- end }}
{{- end }}
