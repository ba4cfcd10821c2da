{{/* Takes (name, text) and gives the bytes, or fails with the fix. */}}
{{- define "headroom.bytes" -}}
{{- $name := first . -}}
{{- $text := toString (last .) -}}
{{- $number := regexFind `^([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?` $text -}}
{{- $suffix := trimPrefix $number $text -}}
{{- $factors := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 "Pi" 1125899906842624 -}}
{{- if or (not $number) (not (hasKey $factors $suffix)) (and $suffix (regexMatch "[eE]" $number)) -}}
  {{- $fix := "write it like 32Gi or 512Mi" -}}
  {{- if and $number (regexMatch "^ ?[kmgtKMGT][iI]?[bB]?$" $suffix) -}}
    {{- $fix = printf "did you mean %s%si?" $number (trim $suffix | trunc 1 | upper) -}}
  {{- end -}}
  {{- fail (printf "%s is %q, which is not an amount of memory; %s" $name $text $fix) -}}
{{- end -}}
{{- $bytes := mulf (float64 $number) (get $factors $suffix) -}}
{{- if or (gt $bytes 9.2e18) (and (gt $bytes 0.0) (lt $bytes 1.0)) -}}
  {{- fail (printf "%s is %q, which is out of range; write it like 32Gi or 512Mi" $name $text) -}}
{{- end -}}
{{- $bytes -}}
{{- end -}}

{{- define "headroom.validateSelector" -}}
{{- $word := `[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?` -}}
{{- $key := printf `([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?%s` $word -}}
{{- $value := printf `\s*(%s)?\s*` $word -}}
{{- $requirement := printf `\s*(!\s*%[1]s|%[1]s(\s*(==?|!=)%[2]s|\s+(in|notin)\s*\(%[2]s(,%[2]s)*\)|\s*[<>]\s*[0-9]{1,19})?)\s*` $key $value -}}
{{- if not (regexMatch (printf `^(%[1]s(,%[1]s)*)?$` $requirement) (last .)) -}}
{{- fail (printf "%s is %q, which is not a label selector; write it like tier=system or tier in (a,b)" (first .) (last .)) -}}
{{- end -}}
{{- end -}}

{{/* Refuses at render time what would otherwise stop the functions from starting. */}}
{{- define "headroom.validate" -}}
{{- $settings := include "headroom.settings" . | fromYaml -}}
{{- $limit := include "headroom.bytes" (list "settings.limit" $settings.HEADROOM_MEMORY_LIMIT) | float64 -}}
{{- $request := include "headroom.bytes" (list "settings.request" $settings.HEADROOM_MEMORY_REQUEST) | float64 -}}
{{- if and (gt $limit 0.0) (gt $request $limit) -}}
{{- fail (printf "settings.request %s is above settings.limit %s; lower the request or raise the limit" $settings.HEADROOM_MEMORY_REQUEST $settings.HEADROOM_MEMORY_LIMIT) -}}
{{- end -}}

{{- $proxy := .Values.knative.queueProxy -}}
{{- range $name, $pair := dict "resources" (list ((.Values.resources.requests).memory | default 0) .Values.resources.limits.memory) "knative.queueProxy" (list $proxy.memoryRequest $proxy.memoryLimit) -}}
{{- $request := include "headroom.bytes" (list (printf "the memory request in %s" $name) (first $pair)) | float64 -}}
{{- $limit := include "headroom.bytes" (list (printf "the memory limit in %s" $name) (last $pair)) | float64 -}}
{{- if eq $limit 0.0 -}}
{{- fail (printf "the memory limit in %s is 0, which is no limit and leaves Headroom's own pods to the OOM handler" $name) -}}
{{- else if gt $request $limit -}}
{{- fail (printf "the memory request in %s is above its limit; lower the request or raise the limit" $name) -}}
{{- end -}}
{{- end -}}

{{- include "headroom.validateSelector" (list "settings.namespaceSelector" $settings.HEADROOM_NAMESPACE_SELECTOR) -}}
{{- include "headroom.validateSelector" (list "settings.helmReleaseSelector" $settings.HEADROOM_HELMRELEASE_SELECTOR) -}}

{{- range $name, $patterns := dict "settings.namespaces" $settings.HEADROOM_NAMESPACES "settings.exclude" $settings.HEADROOM_EXCLUDE "settings.enforce" ($settings.HEADROOM_ENFORCE | default "") -}}
{{- if not (regexMatch "^[a-z0-9*?,-]*$" $patterns) -}}
{{- fail (printf "%s is %q; use lower-case namespace names, with * and ?" $name $patterns) -}}
{{- end -}}
{{- end -}}

{{- range include "headroom.namespaceLimits" . | fromJsonArray -}}
{{- $entry := printf "the entry for %s in settings.namespaceLimits" .pattern -}}
{{- $own := include "headroom.bytes" (list (print "the limit of " $entry) .limit) | float64 -}}
{{- $asked := .request | default $settings.HEADROOM_MEMORY_REQUEST -}}
{{- if not (regexMatch "^[a-z0-9*?-]+$" .pattern) -}}
{{- fail (printf "%s can match no namespace; use lower-case names, with * and ?" $entry) -}}
{{- else if eq $own 0.0 -}}
{{- fail (printf "the limit of %s is 0; to leave a namespace alone, use settings.exclude" $entry) -}}
{{- else if gt (include "headroom.bytes" (list (print "the request of " $entry) $asked) | float64) $own -}}
{{- fail (printf "in %s, the request %s is above the limit %s; give the entry a lower request or a higher limit" $entry $asked .limit) -}}
{{- end -}}
{{- end -}}

{{- range without (include "headroom.patterns" .Values.settings.acknowledge | fromJsonArray) "UnsafeTalos" -}}
{{- $entry := printf "the entry %q of settings.acknowledge" . -}}
{{- if not (regexMatch "^[^:]+:[^:]+$" .) -}}
{{- fail (printf "%s is malformed; write the token that \"headroom status\" shows, or a lowering such as 32Gi:16Gi" $entry) -}}
{{- end -}}
{{- $first := splitList ":" . | first | trim -}}
{{- $to := include "headroom.bytes" (list (print "the second half of " $entry) (splitList ":" . | last | trim)) | float64 -}}
{{- if regexMatch "^[0-9.]+ ?[a-zA-Z]{0,3}$" $first -}}
{{- if or (eq $to 0.0) (ge $to (include "headroom.bytes" (list (print "the first half of " $entry) $first) | float64)) -}}
{{- fail (printf "in %s the limit is not lowered; write the old limit, then the lower one. A raise needs no entry" $entry) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- if and (eq (toString .Values.settings.probe) "true") (not .Values.confinement.enabled) -}}
{{- fail "settings.probe needs the right to create pods, which only confinement.enabled=true narrows to dry runs" -}}
{{- end -}}
{{- if and (eq (toString .Values.mode) "deployment") (or .Values.broker.enabled .Values.knative.combined) -}}
{{- fail "broker.enabled and knative.combined need mode=knative" -}}
{{- end -}}
{{- if gt (int .Values.knative.minScale) (int .Values.knative.maxScale) -}}
{{- fail "knative.minScale is above knative.maxScale" -}}
{{- end -}}
{{- if and .Values.admit.enabled (eq .Values.admit.kind "policy") (compact (values .Values.admit.ratios)) -}}
{{- fail "admit.ratios need admit.kind=webhook; the policy does defaults only" -}}
{{- end -}}
{{- end -}}
