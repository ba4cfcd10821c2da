{{/* Takes (root, function), and optionally more variables. The function is empty where one process serves several. Knative allows every field. */}}
{{- define "headroom.container" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
name: headroom
{{- if $image.digest }}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else }}
image: {{ printf "%s:%s" $image.repository (include "headroom.text" (list $image.tag $root.Chart.AppVersion)) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
env:
  {{- with index . 1 }}
  - name: HEADROOM_FUNCTION
    value: {{ . }}
  {{- end }}
  {{- range $name, $value := merge (include "headroom.settings" $root | fromYaml) (slice . 2 | first | default dict) }}
  - name: {{ $name }}
    value: {{ $value | quote }}
  {{- end }}
resources:
  {{- toYaml $root.Values.resources | nindent 2 }}
securityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault
{{- end -}}

{{/* Takes (root, component). Knative allows every field. */}}
{{- define "headroom.podBasics" -}}
serviceAccountName: {{ include "headroom.nameOf" . }}
enableServiceLinks: false
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end -}}

{{/* The same, and what only a plain pod may have. */}}
{{- define "headroom.plainPodBasics" -}}
{{ include "headroom.podBasics" . }}
{{- range $field, $value := (first .).Values.scheduling }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes the scheme. */}}
{{- define "headroom.plainProbes" -}}
readinessProbe:
  httpGet: { path: /health/readiness, port: {{ lower . }}, scheme: {{ . }} }
  timeoutSeconds: 3
livenessProbe:
  httpGet: { path: /health/liveness, port: {{ lower . }}, scheme: {{ . }} }
  timeoutSeconds: 5
  failureThreshold: 6
{{- end -}}
