{{- $watches := eq (include "headroom.mode" .) "deployment" }}
{{- $all := list }}
{{- range $component, $functions := include "headroom.components" . | fromYaml }}
{{- $all = concat $all $functions }}
{{- $does := $watches | ternary (append $functions "watch") $functions }}
{{- include "headroom.account" (dict "root" $ "component" $component "does" $does) }}
{{- end }}
{{- if not $watches }}
{{- $settingsVerbs := eq (include "headroom.source" .) "watch" | ternary (list "get" "list" "watch") list }}
{{- include "headroom.account" (dict "root" . "component" "sources" "rules" (include "headroom.watchRules" (list . $all)) "settingsVerbs" $settingsVerbs) }}
{{- end }}
