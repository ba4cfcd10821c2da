{{- $watches := eq (include "headroom.mode" .) "deployment" }}
{{- range $component, $functions := include "headroom.components" . | fromYaml }}
{{- $does := $watches | ternary (append $functions "watch") $functions }}
{{- include "headroom.account" (dict "root" $ "component" $component "does" $does) }}
{{- end }}
