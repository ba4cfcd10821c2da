{{- include "headroom.validate" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  # One cluster, one set of settings: the place is fixed, so a second release cannot be installed by mistake.
  name: headroom-settings
  namespace: kube-system
  labels:
    {{- include "headroom.selectorLabels" (list . "settings") | nindent 4 }}
data:
  {{- include "headroom.settings" . | nindent 2 }}
  {{- with include "headroom.requests" . }}{{ . | nindent 2 }}{{ end }}
