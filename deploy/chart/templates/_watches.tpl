{{/* Takes (root, source, its API). */}}
{{- define "headroom.hasSource" -}}
{{- $root := first . -}}
{{- $enabled := (get $root.Values.sources (index . 1)).enabled -}}
{{- if eq (toString $enabled) "auto" -}}
{{- $enabled = or ($root.Capabilities.APIVersions.Has (last .)) (not (include "headroom.seesCluster" $root)) -}}
{{- end -}}
{{- if $enabled }}true{{ end -}}
{{- end -}}

{{/* Takes (root, a kind of functions.yaml). Gives the apiVersion under which an ApiServerSource watches it, if one does. */}}
{{- define "headroom.watchedVersion" -}}
{{- $root := first . -}}
{{- $kind := last . -}}
{{- if $kind.versions -}}
{{- /* An operator's kind is watched only where Helm sees it, under the first of its versions that is served. */ -}}
{{- $served := list -}}
{{- range $kind.versions -}}
{{- $apiVersion := printf "%s/%s" $kind.group . -}}
{{- if $root.Capabilities.APIVersions.Has (printf "%s/%s" $apiVersion $kind.kind) }}{{ $served = append $served $apiVersion }}{{ end -}}
{{- end -}}
{{- if and $served $root.Values.sources.custom.enabled }}{{ first $served }}{{ end -}}
{{- else if or (not $kind.source) (include "headroom.hasSource" (list $root $kind.source (printf "%s/%s" $kind.apiVersion $kind.kind))) -}}
{{- $kind.apiVersion -}}
{{- end -}}
{{- end -}}

{{/*
Takes (root, functions) and gives the kinds that trigger them, by source. The optional APIs sit apart from the built-in
kinds, because one that is missing takes its whole source down.
*/}}
{{- define "headroom.watches" -}}
{{- $root := first . -}}
{{- $data := $root.Files.Get "functions.yaml" | fromYaml -}}
{{- $sources := dict -}}
{{- range $function := last . -}}
{{- range (get $data.functions $function).watches -}}
{{- $kind := get $data.kinds . -}}
{{- with include "headroom.watchedVersion" (list $root $kind) -}}
{{- $source := or $kind.source $kind.versions | empty | ternary "built-in" "optional" -}}
{{- $_ := set $sources $source (append (get $sources $source | default list) (dict "apiVersion" . "kind" $kind.kind) | uniq) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toYaml $sources -}}
{{- end -}}
