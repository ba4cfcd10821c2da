{{- if .Values.monitoring.alerts }}
{{- $unprotectedFor := .Values.monitoring.unprotectedFor }}
{{- $uncoveredFor := .Values.monitoring.uncoveredFor }}
{{- $runbook := printf "runbook_url: %s" (printf "%s#alerts" .Values.monitoring.runbookUrl | quote) }}
{{- /* A scrape without honorLabels renames a metric's namespace to exported_namespace. */}}
{{- $named := `label_replace(%s, "namespace", "$1", "exported_namespace", "(.+)")` }}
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
        - alert: HeadroomSystemPodKilled
          expr: |
            time() - max by (namespace, workload, by) (
              {{ printf $named "max_over_time(headroom_last_kill_timestamp_seconds[1h])" }}
            ) < 3600
          labels: { severity: critical }
          annotations:
            summary: {{ `"A pod of {{ $labels.workload }} in {{ $labels.namespace }} was killed for memory ({{ $labels.by }})"` }}
            description: '"headroom kills" names the cause, the suspects and the fix.'
            {{ $runbook }}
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
            {{ $runbook }}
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
          labels: { severity: warning, namespace: {{ $.Release.Namespace | quote }}, component: {{ $component }} }
          annotations:
            summary: {{ include "headroom.nameOf" (list $ $component) }} has run no resync for hours
            description: Its pods are down or not scraped, or its source is not ready.
            {{ $runbook }}
        {{- end }}
        - alert: HeadroomWatchDown
          expr: max by (namespace, pod, resource) (headroom_watch_up) == 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: {{ `"{{ $labels.pod }} cannot watch {{ $labels.resource }}"` }}
            description: It misses changes to them. The warnings in its log name the cause.
            {{ $runbook }}
        - alert: HeadroomUnsafeTalos
          expr: max by (node) (last_over_time(headroom_unsafe_talos[10m])) == 1
          labels: { severity: warning }
          annotations:
            summary: Node {{ "{{ $labels.node }}" }} runs a Talos that kills any cgroup once every pod has a limit
            description: The kubelet and etcd are at risk there, and no namespace gets its first default. Upgrade the node.
            {{ $runbook }}
        - alert: HeadroomPodsUncovered
          # Only where Talos's handler could choose them.
          expr: |
            last_over_time(max by (namespace) ({{ printf $named `headroom_pods{covered="false"}` }})[10m:1m]) > 0
            and last_over_time(max by (namespace) ({{ printf $named `headroom_pods_exposed{killer="talos"}` }})[10m:1m]) > 0
          for: {{ $uncoveredFor }}
          labels: { severity: warning }
          annotations:
            summary: Namespace {{ "{{ $labels.namespace }}" }} has had pods without a memory limit for {{ $uncoveredFor }}
            description: The OOM handler can still choose them. "headroom rollout --dry-run" shows what would cover them.
            {{ $runbook }}
        - alert: HeadroomPodsExposed
          expr: |
            last_over_time(max by (namespace, killer) ({{ printf $named `headroom_pods_exposed{killer=~"eviction|kernel"}` }})[10m:1m]) > 0
          for: {{ $uncoveredFor }}
          labels: { severity: warning }
          annotations:
            summary: Namespace {{ "{{ $labels.namespace }}" }} has had pods above their memory request for {{ $uncoveredFor }} ({{ "{{ $labels.killer }}" }})
            description: They can die for a tenant's load. "headroom size" proposes requests that cover their use.
            {{ $runbook }}
        {{- $held := `headroom_namespace_status{status="held"%s}` }}
        {{- $rules := list (list "Invalid" `headroom_namespace_status{status="invalid"}` "warning" "New pods there may get no memory limit. Fix or remove its state annotation") }}
        {{- $rules = append $rules (list "Held" (printf $held (.Values.admit.enabled | ternary `,admit="false"` "")) "warning" "New pods there get no memory limit. Fix the blocker, then acknowledge the hold") }}
        {{- if .Values.admit.enabled }}
        {{- $rules = append $rules (list "Held" (printf $held `,admit="true"`) "info" "admit covers the pods that are no blockers. Fix the blocker, then acknowledge the hold") }}
        {{- end }}
        {{- range $rules }}
        - alert: HeadroomNamespace{{ index . 0 }}
          # The status is the namespace's latest, also while no pod of Headroom's reports one.
          expr: |
            last_over_time((
              max by (namespace) ({{ printf $named (index . 1) }})
              or 0 * max by (namespace) ({{ printf $named "headroom_namespace_status" }})
            )[10m:1m]) > 0
          for: {{ $unprotectedFor }}
          labels: { severity: {{ index . 2 }} }
          annotations:
            summary: Namespace {{ "{{ $labels.namespace }}" }} has been {{ index . 0 | lower }} for {{ $unprotectedFor }}
            description: {{ index . 3 }}; "headroom status" shows how.
            {{ $runbook }}
        {{- end }}
{{- end }}
