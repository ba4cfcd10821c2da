{{/* Takes a cron schedule, and gives its period in seconds. */}}
{{- define "headroom.period" -}}
{{- $schedule := get (dict "@hourly" "0 * * * *" "@daily" "0 0 * * *") . | default . -}}
{{- $step := regexFind "/[0-9]+" $schedule | trimPrefix "/" | default "1" | atoi -}}
{{- if regexMatch `^\*(/[1-5]?[0-9])? \* \* \* \*$` $schedule | and $step -}}
{{- mul $step 60 -}}
{{- else if regexMatch `^[0-9]+ \*(/(1?[0-9]|2[0-3]))? \* \* \*$` $schedule | and $step -}}
{{- mul $step 3600 -}}
{{- else if regexMatch `^[0-9]+ [0-9]+ \* \* \*$` $schedule -}}
86400
{{- else -}}
{{- fail (printf "knative.resyncSchedule is %q, but knative.source=watch needs a fixed period; write it like */5 * * * * or @hourly" .) -}}
{{- end -}}
{{- end -}}

{{/* Takes (root, the components or the Broker that it feeds). */}}
{{- define "headroom.containerSource" -}}
{{- $root := first . -}}
{{- $of := list $root "sources" -}}
{{- $sink := without (last .) "apply" "cleanup" "reserve" | first -}}
{{- /* A source has one sink. A short address works under any cluster domain. */ -}}
{{- $others := dict -}}
{{- range without (last .) $sink -}}
{{- $_ := set $others (print "HEADROOM_SINK_" (upper .)) (printf "http://%s.%s.svc" (include "headroom.nameOf" (list $root .)) $root.Release.Namespace) -}}
{{- end }}
---
apiVersion: sources.knative.dev/v1
kind: ContainerSource
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
spec:
  sink:
    {{- include "headroom.sink" (list $root $sink) | nindent 4 }}
  template:
    metadata:
      labels:
        {{- include "headroom.selectorLabels" $of | nindent 8 }}
    spec:
      {{- include "headroom.plainPodBasics" $of | nindent 6 }}
      containers:
        - {{ include "headroom.container" (list $root "" $others) | indent 10 | trim }}
          args: [watch, --filter, --port=8080, --resync={{ include "headroom.period" $root.Values.knative.resyncSchedule }}]
          ports:
            - { name: http, containerPort: 8080 }
          {{- include "headroom.plainProbes" "HTTP" | nindent 10 }}
{{- end -}}
