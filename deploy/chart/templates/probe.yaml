{{- if include "headroom.probes" . }}
{{- $components := list (include "headroom.reconcileAccount" .) }}
{{- range $component, $functions := include "headroom.components" . | fromYaml }}
{{- if has "scan" $functions }}{{ $components = append $components $component }}{{ end }}
{{- end }}
{{- $accounts := list }}
{{- range $components | compact | uniq | sortAlpha }}{{ $accounts = append $accounts (include "headroom.nameOf" (list $ .)) }}{{ end }}
{{- include "headroom.confinedRight" (dict "root" . "component" "probe" "accounts" $accounts
  "rule" (dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "create"))
  "resourceRule" (dict "apiGroups" (list "") "apiVersions" (list "v1") "operations" (list "CREATE") "resources" (list "pods"))
  "message" "Headroom may create pods only as a dry run"
  "expression" "request.?dryRun.orValue(false)") }}
{{- end }}
