{{/* Takes (root, what an account does) and gives its cluster-wide rules. */}}
{{- define "headroom.rules" -}}
{{- $does := last . -}}
{{- $limitRange := (include "headroom.identity" (first .) | fromYaml).limitRange -}}
{{- if or (has "scan" $does) (has "apply" $does) (has "cleanup" $does) }}
- { apiGroups: [""], resources: [namespaces], verbs: [get, list, patch] }
- { apiGroups: [""], resources: [limitranges], verbs: [get, list] }
# Granted even where these APIs are absent: without the right, an absent API answers 403 and not 404.
- { apiGroups: [cozystack.io], resources: [packages, packagesources], verbs: [get, list] }
{{- if (first .).Values.settings.helmReleaseSelector }}
- { apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [get, list] }
{{- end }}
{{- end }}
{{- if has "scan" $does }}
- { apiGroups: [""], resources: [pods, replicationcontrollers, events], verbs: [list] }
- { apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list] }
- { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list] }
{{- end }}
{{- if has "apply" $does }}
- { apiGroups: [""], resources: [resourcequotas], verbs: [list] }
- { apiGroups: [""], resources: [limitranges], verbs: [create] }
- { apiGroups: [""], resources: [limitranges], resourceNames: [{{ $limitRange }}], verbs: [patch] }
{{- end }}
{{- if or (has "apply" $does) (has "cleanup" $does) }}
- { apiGroups: [""], resources: [limitranges], resourceNames: [{{ $limitRange }}], verbs: [delete] }
- { apiGroups: [""], resources: [events], verbs: [create] }
{{- end }}
{{- if has "reserve" $does }}
- { apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [get, list] }
- { apiGroups: [instancetype.kubevirt.io], resources: [virtualmachineclusterinstancetypes], verbs: [list] }
- { apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete] }
- { apiGroups: [""], resources: [events], verbs: [create] }
{{- end }}
{{- if has "admit" $does }}
- { apiGroups: [""], resources: [namespaces, limitranges], verbs: [list, watch] }
{{- end }}
{{- if has "watch" $does }}
{{- include "headroom.watchRules" . }}
{{- end }}
{{- end -}}

{{/* What it takes to watch the kinds that wake these functions. */}}
{{- define "headroom.watchRules" -}}
{{- $root := first . -}}
{{- /* "headroom watch" finds out for itself which optional APIs exist, and needs the right to. */ -}}
{{- if eq $root.Values.mode "deployment" -}}
{{- $flux := or (has "reserve" (last .)) $root.Values.settings.helmReleaseSelector -}}
{{- $root = dict "Values" (dict "sources" (dict "cozystack" (dict "enabled" true) "flux" (dict "enabled" $flux))) -}}
{{- end -}}
{{- $groups := dict -}}
{{- range include "headroom.wakes" (list $root (last .)) | fromYaml -}}
{{- range .kinds -}}
{{- $group := regexReplaceAll "/?[^/]+$" .apiVersion "" -}}
{{- $_ := set $groups $group (append (get $groups $group | default list) (printf "%ss" (lower .kind)) | uniq) -}}
{{- end -}}
{{- end -}}
{{- range $group, $resources := $groups }}
- { apiGroups: [{{ quote $group }}], resources: [{{ join ", " $resources }}], verbs: [get, list, watch] }
{{- end }}
{{- end -}}

{{/* An account with its roles. Takes root, component, rules, and optionally settingsVerbs and annotations. */}}
{{- define "headroom.account" -}}
{{- $of := list .root .component -}}
{{- $name := include "headroom.nameOf" $of -}}
{{- $annotations := .annotations | default dict | toJson }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
  annotations: {{ $annotations }}
{{- $roles := dict -}}
{{- if .rules }}{{ $_ := set $roles "ClusterRole" (trim .rules) }}{{ end -}}
{{- with .settingsVerbs }}
{{- $_ := set $roles "Role" (printf `- { apiGroups: [""], resources: [configmaps], resourceNames: [headroom-settings], verbs: [%s] }` (join ", " .)) }}
{{- end }}
{{- range $kind, $rules := $roles }}
{{- $metadata := printf "%s\nannotations: %s" (include "headroom.clusterMetadata" $of) $annotations }}
{{- if eq $kind "Role" }}{{ $metadata = printf "namespace: kube-system\n%s" $metadata }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- $metadata | nindent 2 }}
rules:
  {{- $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.root.Release.Namespace | quote }} }
{{- end }}
{{- end -}}
