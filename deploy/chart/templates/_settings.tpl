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

{{/* settings.namespaceLimits as a JSON list with one pattern an item. */}}
{{- define "headroom.namespaceLimits" -}}
{{- $entries := list -}}
{{- range $index, $item := .Values.settings.namespaceLimits -}}
{{- range include "headroom.patterns" $item.namespaces | fromJsonArray -}}
{{- $entries = append $entries (dict "pattern" . "limit" (include "headroom.text" (list $item.limit "")) "request" (include "headroom.text" (list $item.request ""))) -}}
{{- else -}}
{{- fail (printf "settings.namespaceLimits[%d] names no namespace; write it like {namespaces: [rook-ceph], limit: 128Gi}" $index) -}}
{{- end -}}
{{- end -}}
{{- toJson $entries -}}
{{- end -}}

{{/* The settings, keyed by variable: the ConfigMap's data and every function's environment. */}}
{{- define "headroom.settings" -}}
{{- $settings := .Values.settings -}}
HEADROOM_MEMORY_LIMIT: {{ include "headroom.text" (list $settings.limit "32Gi") | quote }}
HEADROOM_MEMORY_REQUEST: {{ include "headroom.text" (list $settings.request "32Mi") | quote }}
{{- /* This namespace is always a target, since a sidecar that is injected into Headroom's pods may have no limit. */}}
HEADROOM_NAMESPACES: {{ append (include "headroom.patterns" $settings.namespaces | fromJsonArray) .Release.Namespace | uniq | join "," | quote }}
HEADROOM_NAMESPACE_SELECTOR: {{ include "headroom.text" (list $settings.namespaceSelector "headroom.dev/system=true") | quote }}
HEADROOM_HELMRELEASE_SELECTOR: {{ include "headroom.text" (list $settings.helmReleaseSelector "") | quote }}
{{- /* To Headroom an empty value means the default, and a lone comma an empty list. */}}
HEADROOM_EXCLUDE: {{ include "headroom.patterns" $settings.exclude | fromJsonArray | join "," | default "," | quote }}
HEADROOM_IDENTITY: {{ $settings.identity | default "headroom" | quote }}
{{- /* What follows is written only where it differs from the default. */}}
{{- if not (include "headroom.probes" .) }}
HEADROOM_PROBE: "false"
{{- end }}
{{- with include "headroom.namespaceLimits" . | fromJsonArray }}
{{- $pairs := list }}
{{- range . }}{{ $pairs = append $pairs (printf "%s=%s%s" .pattern .limit (empty .request | ternary "" (print "/" .request))) }}{{ end }}
HEADROOM_NAMESPACE_LIMITS: {{ join "," $pairs | quote }}
{{- end }}
{{- $enforce := include "headroom.patterns" $settings.enforce | fromJsonArray | join "," }}
{{- if ne $enforce "*" }}
HEADROOM_ENFORCE: {{ $enforce | default "," | quote }}
{{- end }}
{{- with include "headroom.patterns" $settings.acknowledge | fromJsonArray }}
HEADROOM_ACKNOWLEDGE: {{ join "," . | quote }}
{{- end }}
{{- end -}}

{{/* For the ConfigMap alone: a long list would not fit in a variable, and a change of it need not restart a pod. */}}
{{- define "headroom.requests" -}}
{{- $entries := list -}}
{{- $seen := dict -}}
{{- range .Values.settings.requests -}}
{{- $key := printf "%s/%s/%s" .namespace .workload .container -}}
{{- if hasKey $seen $key }}{{ fail (printf "settings.requests names %s twice; keep one entry" $key) }}{{ end -}}
{{- $_ := set $seen $key true -}}
{{- $entries = append $entries (printf "%s=%s" $key .request) -}}
{{- end -}}
{{- with $entries }}HEADROOM_REQUESTS: {{ join "," . | quote }}{{ end -}}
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
