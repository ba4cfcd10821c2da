{{/* Takes (root, what an account does: functions, and "watch" where it runs "headroom watch"). Gives its cluster-wide rules. */}}
{{- define "headroom.rules" -}}
{{- $root := first . -}}
{{- $data := $root.Files.Get "functions.yaml" | fromYaml -}}
{{- $limitRange := (include "headroom.identity" $root | fromYaml).limitRange -}}
{{- $rules := list -}}
{{- range without (last .) "watch" -}}
{{- range $right := (get $data.functions .).rights -}}
{{- if and (ne (toString .only) "settings") (or (not .onlyWith) (get $root.Values.settings .onlyWith)) -}}
{{- range .kinds -}}
{{- $kind := get $data.kinds . -}}
{{- $rule := dict "apiGroups" (list $kind.group) "resources" (list $kind.plural) "verbs" $right.verbs -}}
{{- if $right.only }}{{ $_ := set $rule "resourceNames" (list $limitRange) }}{{ end -}}
{{- $rules = append $rules (toJson $rule) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- range uniq $rules }}
- {{ . }}
{{- end }}
{{- if has "watch" (last .) }}
{{- include "headroom.watchRules" (list $root (without (last .) "watch")) }}
{{- end }}
{{- end -}}

{{/* Takes the same, and gives the verbs that it needs on the settings ConfigMap, as a JSON list. */}}
{{- define "headroom.settingsVerbs" -}}
{{- $data := (first .).Files.Get "functions.yaml" | fromYaml -}}
{{- $verbs := list -}}
{{- range without (last .) "watch" -}}
{{- range (get $data.functions .).rights }}{{ if eq (toString .only) "settings" }}{{ $verbs = concat $verbs .verbs }}{{ end }}{{ end -}}
{{- end -}}
{{- if and $verbs (has "watch" (last .)) }}{{ $verbs = concat $verbs (list "list" "watch") }}{{ end -}}
{{- uniq $verbs | toJson -}}
{{- end -}}

{{/* Takes (root, functions), and gives what it takes to watch the kinds that trigger them. */}}
{{- define "headroom.watchRules" -}}
{{- $root := first . -}}
{{- $data := $root.Files.Get "functions.yaml" | fromYaml -}}
{{- $kinds := list -}}
{{- range $function := last . -}}
{{- range (get $data.functions $function).watches -}}
{{- $kind := get $data.kinds . -}}
{{- $isWatched := include "headroom.watchedVersion" (list $root $kind) -}}
{{- /* "headroom watch" finds out for itself which optional APIs exist, and needs the right to. */ -}}
{{- if ne (include "headroom.source" $root) "apiserver" -}}
{{- $isWatched = or (ne . "HelmRelease") (eq $function "reserve") $root.Values.settings.helmReleaseSelector -}}
{{- end -}}
{{- if $isWatched }}{{ $kinds = append $kinds $kind }}{{ end -}}
{{- end -}}
{{- end -}}
{{- $groups := dict -}}
{{- range $kinds }}{{ $_ := set $groups .group (append (get $groups .group | default list) .plural | uniq) }}{{ end -}}
{{- range $group, $resources := $groups }}
- { apiGroups: [{{ quote $group }}], resources: [{{ join ", " $resources }}], verbs: [get, list, watch] }
{{- end }}
{{- end -}}

{{/* An account with its roles. Takes root, component, and optionally does (as headroom.rules takes it) or rules and settingsVerbs, annotations and namespace. */}}
{{- define "headroom.account" -}}
{{- $of := list .root .component -}}
{{- $name := include "headroom.nameOf" $of -}}
{{- $namespace := .namespace | default .root.Release.Namespace | quote -}}
{{- $annotations := .annotations | default dict | toJson }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ $namespace }}
  {{- include "headroom.clusterMetadata" $of | nindent 2 }}
  annotations: {{ $annotations }}
{{- $roles := dict -}}
{{- $does := list .root (.does | default list) -}}
{{- with .rules | default (include "headroom.rules" $does) }}{{ $_ := set $roles "ClusterRole" (trim .) }}{{ end -}}
{{- with .settingsVerbs | default (include "headroom.settingsVerbs" $does | fromJsonArray) }}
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
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ $namespace }} }
{{- end }}
{{- end -}}
