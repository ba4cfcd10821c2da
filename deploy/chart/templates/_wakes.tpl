{{/* Takes (root, source, its API). */}}
{{- define "headroom.hasSource" -}}
{{- $root := first . -}}
{{- $enabled := (get $root.Values.sources (index . 1)).enabled -}}
{{- if eq (toString $enabled) "auto" -}}
{{- $enabled = or ($root.Capabilities.APIVersions.Has (last .)) (not (include "headroom.seesCluster" $root)) -}}
{{- end -}}
{{- if $enabled }}true{{ end -}}
{{- end -}}

{{/*
Takes (root, functions) and gives the kinds that wake them, by source. Cluster-scoped kinds sit apart from namespaced
ones, because a source with a namespace selector restarts whenever its list of namespaces changes. Each optional API
sits apart too, because one that is missing takes its whole source down.
*/}}
{{- define "headroom.wakes" -}}
{{- $root := first . -}}
{{- $data := $root.Files.Get "functions.yaml" | fromYaml -}}
{{- $sources := dict -}}
{{- range $function := last . -}}
{{- range $name := (get $data.functions $function).wakesOn -}}
{{- $kind := get $data.kinds $name -}}
{{- $apiVersion := $kind.apiVersion -}}
{{- $source := $kind.source | default ($kind.namespaced | ternary "contents" "namespaces") -}}
{{- $isWanted := or (not $kind.source) (include "headroom.hasSource" (list $root $kind.source (printf "%s/%s" $apiVersion $name))) -}}
{{- /* An operator's kind is watched only where Helm sees it, under the first of its versions that is served. */ -}}
{{- if $kind.versions -}}
{{- $isWanted = false -}}
{{- $source = splitList "." $kind.group | initial | join "-" | trunc 13 | trimSuffix "-" -}}
{{- range reverse $kind.versions -}}
{{- if and (dig "custom" "enabled" true $root.Values.sources) ($root.Capabilities.APIVersions.Has (printf "%s/%s/%s" $kind.group . $kind.kind)) -}}
{{- $isWanted = true -}}
{{- $apiVersion = printf "%s/%s" $kind.group . -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if $isWanted -}}
{{- $selector := dict "matchExpressions" (list (dict "key" "headroom.dev/status" "operator" "Exists")) -}}
{{- /* Node groups live in tenants' namespaces. */ -}}
{{- if eq $function "reserve" }}{{ $source = "releases" }}{{ $selector = dict }}{{ end -}}
{{- $entry := get $sources $source | default (dict "kinds" list) -}}
{{- $resource := dict "apiVersion" $apiVersion "kind" $kind.kind -}}
{{- /* Headroom's own pods have limits, and Knative starts and stops them all the time. */ -}}
{{- if has $name (list "Pod" "ReplicaSet" "Deployment" "Job") -}}
{{- $_ := set $resource "selector" (dict "matchExpressions" (list (dict "key" "app.kubernetes.io/name" "operator" "NotIn" "values" (list "headroom")))) -}}
{{- end -}}
{{- $_ := set $entry "kinds" (append $entry.kinds $resource | uniq) -}}
{{- if $kind.namespaced }}{{ $_ := set $entry "namespaceSelector" $selector }}{{ end -}}
{{- $_ := set $sources $source $entry -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toYaml $sources -}}
{{- end -}}
