{{- $watches := eq .Values.mode "deployment" }}
{{- $all := list }}
{{- range $component, $functions := include "headroom.components" . | fromYaml }}
{{- $all = concat $all $functions }}
{{- $does := $watches | ternary (append $functions "watch") $functions }}
{{- $verbs := $watches | ternary (list "get" "list" "watch") (list "get") }}
{{- if eq $component "reserve" }}{{ $verbs = list }}{{ end }}
{{- include "headroom.account" (dict "root" $ "component" $component "rules" (include "headroom.rules" (list $ $does)) "settingsVerbs" $verbs) }}
{{- end }}
{{- if not $watches }}
{{- include "headroom.account" (dict "root" . "component" "sources" "rules" (include "headroom.watchRules" (list . $all))) }}
{{- end }}
