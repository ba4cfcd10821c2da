{{/*
Takes (root, functions) and gives the kinds that wake them, by source. Cluster-scoped kinds sit apart from namespaced
ones, because a source with a namespace selector restarts whenever its list of namespaces changes. Each optional API
sits apart too, because one that is missing takes its whole source down.
*/}}
{{- define "headroom.wakes" -}}
{{- $values := (first .).Values -}}
{{- $functions := last . -}}
{{- $scan := has "scan" $functions -}}
{{- $apply := has "apply" $functions -}}
{{- $cleanup := has "cleanup" $functions -}}
{{- if or $scan $apply $cleanup }}
namespaces:
  kinds:
    - { apiVersion: v1, kind: Namespace }
contents:
  namespaceSelector: &ours
    matchExpressions:
      - { key: headroom.dev/status, operator: Exists }
  kinds:
    {{- if $scan }}
    - { apiVersion: v1, kind: Pod }
    - { apiVersion: v1, kind: ReplicationController }
    - { apiVersion: v1, kind: Event }
    - { apiVersion: apps/v1, kind: Deployment }
    - { apiVersion: apps/v1, kind: StatefulSet }
    - { apiVersion: apps/v1, kind: DaemonSet }
    - { apiVersion: apps/v1, kind: ReplicaSet }
    - { apiVersion: batch/v1, kind: Job }
    - { apiVersion: batch/v1, kind: CronJob }
    {{- end }}
    {{- if or $apply $cleanup }}
    - { apiVersion: v1, kind: LimitRange }
    {{- end }}
    {{- if $apply }}
    - { apiVersion: v1, kind: ResourceQuota }
    {{- end }}
{{- end }}
{{- if and (or $scan $cleanup) $values.sources.cozystack.enabled }}
cozystack:
  kinds:
    - { apiVersion: cozystack.io/v1alpha1, kind: Package }
    - { apiVersion: cozystack.io/v1alpha1, kind: PackageSource }
{{- end }}
{{- if and (or $scan $cleanup) $values.sources.flux.enabled }}
flux:
  namespaceSelector: *ours
  kinds:
    - { apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease }
{{- end }}
{{- if and (has "reserve" $functions) $values.sources.flux.enabled }}
releases:
  # Node groups live in tenants' namespaces.
  namespaceSelector: {}
  kinds:
    - { apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease }
{{- end }}
{{- end -}}
