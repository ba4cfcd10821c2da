{{/* Takes (root, source, its API). */}}
{{- define "headroom.hasSource" -}}
{{- $root := first . -}}
{{- $enabled := (get $root.Values.sources (index . 1)).enabled -}}
{{- if eq (toString $enabled) "auto" -}}
{{- $enabled = or ($root.Capabilities.APIVersions.Has (last .)) (not (lookup "v1" "Namespace" "" "kube-system")) -}}
{{- end -}}
{{- if $enabled }}true{{ end -}}
{{- end -}}

{{/*
Takes (root, functions) and gives the kinds that wake them, by source. Cluster-scoped kinds sit apart from namespaced
ones, because a source with a namespace selector restarts whenever its list of namespaces changes. Each optional API
sits apart too, because one that is missing takes its whole source down.
*/}}
{{- define "headroom.wakes" -}}
{{- $cozystack := include "headroom.hasSource" (list (first .) "cozystack" "cozystack.io/v1alpha1/Package") -}}
{{- $flux := include "headroom.hasSource" (list (first .) "flux" "helm.toolkit.fluxcd.io/v2/HelmRelease") -}}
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
    - { apiVersion: v1, kind: LimitRange }
    {{- if $apply }}
    - { apiVersion: v1, kind: ResourceQuota }
    {{- end }}
{{- end }}
{{- if and (or $scan $cleanup) $cozystack }}
cozystack:
  kinds:
    - { apiVersion: cozystack.io/v1alpha1, kind: Package }
    - { apiVersion: cozystack.io/v1alpha1, kind: PackageSource }
{{- end }}
{{- if and (or $scan $cleanup) $flux }}
flux:
  namespaceSelector: *ours
  kinds:
    - { apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease }
{{- end }}
{{- if and (has "reserve" $functions) $flux }}
releases:
  # Node groups live in tenants' namespaces.
  namespaceSelector: {}
  kinds:
    - { apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease }
{{- end }}
{{- end -}}
