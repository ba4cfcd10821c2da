{{/* A value as text, with a fallback for an empty one. Helm's own "default" would take a limit of 0 as empty. */}}
{{- define "headroom.text" -}}
{{- $value := first . -}}
{{- if kindIs "float64" $value }}{{ $value = toJson $value }}{{ end -}}
{{- kindIs "invalid" $value | ternary "" (toString $value) | trim | default (last .) -}}
{{- end -}}

{{/* A list, or a comma-separated string, as a JSON list without blanks. */}}
{{- define "headroom.patterns" -}}
{{- $patterns := list -}}
{{- range splitList "," (join "," (default list .)) }}{{ $patterns = append $patterns (trim .) }}{{ end -}}
{{- compact $patterns | toJson -}}
{{- end -}}

{{/* The settings, keyed by variable: the ConfigMap's data and every function's environment. */}}
{{- define "headroom.settings" -}}
{{- $settings := .Values.settings -}}
HEADROOM_MEMORY_LIMIT: {{ include "headroom.text" (list $settings.limit "32Gi") | quote }}
HEADROOM_MEMORY_REQUEST: {{ include "headroom.text" (list $settings.request "32Mi") | quote }}
{{- /* A source's adapter can get a memory limit only from a LimitRange, so this namespace is always a target. */}}
HEADROOM_NAMESPACES: {{ append (include "headroom.patterns" $settings.namespaces | fromJsonArray) .Release.Namespace | uniq | join "," | quote }}
HEADROOM_NAMESPACE_SELECTOR: {{ include "headroom.text" (list $settings.namespaceSelector "headroom.dev/system=true") | quote }}
HEADROOM_HELMRELEASE_SELECTOR: {{ include "headroom.text" (list $settings.helmReleaseSelector "") | quote }}
{{- /* To Headroom an empty value means the default, and a lone comma an empty list. */}}
HEADROOM_EXCLUDE: {{ include "headroom.patterns" $settings.exclude | fromJsonArray | join "," | default "," | quote }}
HEADROOM_IDENTITY: {{ $settings.identity | default "headroom" | quote }}
{{- end -}}

{{- define "headroom.identity" -}}
{{- if eq (.Values.settings.identity | default "headroom") "cozystack" -}}
limitRange: cozystack-system-defaults
managedBy: cozystack-package-controller
state: operator.cozystack.io/system-memory-state
ack: operator.cozystack.io/system-memory-ack
{{- else -}}
limitRange: headroom-system-defaults
managedBy: headroom
state: headroom.dev/state
ack: headroom.dev/ack
{{- end -}}
{{- end -}}
