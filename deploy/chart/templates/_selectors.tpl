{{/* Takes a label selector as text, and gives its matchExpressions as a JSON list. A comparison becomes Exists. */}}
{{- define "headroom.matchExpressions" -}}
{{- $expressions := list -}}
{{- range regexFindAll `[^,(]+(\([^)]*\))?` . -1 -}}
{{- $key := regexFind `[^!\s=<>(]+` . -}}
{{- $rest := regexReplaceAll `^[!\s]*[^!\s=<>(]+\s*` . "" -}}
{{- $operator := regexFind `^(==?|!=|in|notin)` $rest -}}
{{- $values := trimPrefix $operator $rest | nospace | trimAll "()" | splitList "," -}}
{{- $expression := dict "key" $key "operator" (hasPrefix "!" (trim .) | ternary "DoesNotExist" "Exists") -}}
{{- if $operator }}{{ $expression = dict "key" $key "operator" (has $operator (list "!=" "notin") | ternary "NotIn" "In") "values" $values }}{{ end -}}
{{- $expressions = append $expressions $expression -}}
{{- end -}}
{{- toJson $expressions -}}
{{- end -}}

{{/* Takes comma-separated globs, and gives a CEL expression for whether a request's namespace matches any. */}}
{{- define "headroom.inNamespaces" -}}
request.namespace.matches('^({{ splitList "," . | compact | join "|" | replace "?" "." | replace "*" ".*" }})$')
{{- end -}}
