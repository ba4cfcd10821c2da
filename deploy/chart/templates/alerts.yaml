{{- if .Values.monitoring.alerts }}
{{- $unprotectedFor := .Values.monitoring.unprotectedFor }}
{{- /* "helm upgrade --reuse-values" brings no new defaults. */}}
{{- $uncoveredFor := .Values.monitoring.uncoveredFor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "headroom.metadata" (list . "alerts") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: headroom
      # last_over_time carries the latest value across a restart, or the time for which a function is scaled to zero.
      rules:
        - alert: HeadroomResyncFailing
          # A new pod's 0 is no success until it has run a resync.
          expr: |
            last_over_time(max by (namespace, component) (label_replace(
              headroom_resync_failed and headroom_resyncs_total > 0,
              "component", "$1", "app_kubernetes_io_component", "(.+)"
            ))[10m:15s]) == 1
          for: 20m
          labels: { severity: warning }
          annotations:
            summary: Headroom's resync keeps failing
            description: The error lines in the log of Headroom's pods name the cause. "headroom reconcile --dry-run" shows it too.
        {{- range $component, $_ := include "headroom.components" . | fromYaml }}
        {{- /* A pod that is scraped without the label counts for every component. */}}
        {{- $resyncs := printf `headroom_resyncs_total{app_kubernetes_io_component=~"%s|"}` $component }}
        - alert: HeadroomResyncMissing
          # A pod that starts for one resync shows 1 all its life, and so no increase.
          expr: |
            absent(
              increase({{ $resyncs }}[90m]) > 0
              or (max_over_time({{ $resyncs }}[90m]) > 0
                unless max_over_time({{ $resyncs }}[10m] offset 90m))
            )
          for: 90m
          labels: { severity: warning, component: {{ $component }} }
          annotations:
            summary: {{ include "headroom.nameOf" (list $ $component) }} has run no resync for hours
            description: Its pods are down or not scraped, or its source is not ready.
        {{- end }}
        - alert: HeadroomWatchDown
          expr: max by (namespace, pod, resource) (headroom_watch_up) == 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: {{ `"{{ $labels.pod }} cannot watch {{ $labels.resource }}"` }}
            description: It misses changes to them. The warnings in its log name the cause.
        - alert: HeadroomUnsafeTalos
          expr: last_over_time(max(headroom_unsafe_talos)[10m:1m]) == 1
          labels: { severity: warning }
          annotations:
            summary: A node runs a Talos that kills any cgroup once every pod has a limit
            description: The kubelet and etcd are at risk there, and no namespace gets its first default. "headroom status" names the nodes to upgrade.
        - alert: HeadroomPodsUncovered
          # A scrape without honorLabels renames the metric's namespace to exported_namespace.
          expr: |
            last_over_time(max by (namespace) (label_replace(
              headroom_pods{covered="false"}, "namespace", "$1", "exported_namespace", "(.+)"
            ))[10m:1m]) > 0
          for: {{ $uncoveredFor }}
          labels: { severity: warning }
          annotations:
            summary: Namespace {{ "{{ $labels.namespace }}" }} has had pods without a memory limit for {{ $uncoveredFor }}
            description: The OOM handler can still choose them. "headroom rollout --dry-run" shows what would cover them.
        {{- range $status, $fix := dict "held" "Fix the blocker, then acknowledge the hold" "invalid" "Fix or remove its state annotation" }}
        {{- $named := printf `max by (namespace) (kube_namespace_labels{label_headroom_dev_status="%s"}) == 1` $status }}
        - alert: HeadroomNamespace{{ title $status }}
          # kube-state-metrics names the namespace, but shows no labels by default. Headroom's count stands in for it.
          expr: |
            {{ $named }}
            or (last_over_time(max(headroom_namespaces{status="{{ $status }}"})[10m:1m]) > 0
              unless on () {{ $named }})
          for: {{ $unprotectedFor }}
          labels: { severity: warning }
          annotations:
            summary: '{{ "{{ with $labels.namespace }}Namespace {{ . }}{{ else }}A namespace{{ end }}" }} has been {{ $status }} for {{ $unprotectedFor }}'
            description: New pods there may get no memory limit. {{ $fix }}; "headroom status" shows how.
        {{- end }}
{{- end }}
