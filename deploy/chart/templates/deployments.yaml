{{- if eq (include "headroom.mode" .) "deployment" }}
{{- range $component, $_ := include "headroom.components" . | fromYaml }}
{{- $of := list $ $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
spec:
  # Two may overlap in a rollout: every write is conditional, so there is no leader to elect.
  replicas: 1
  selector:
    matchLabels:
      {{- include "headroom.selectorLabels" $of | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "headroom.selectorLabels" $of | nindent 8 }}
    spec:
      {{- include "headroom.plainPodBasics" $of | nindent 6 }}
      containers:
        - {{ include "headroom.container" (list $ (eq $component "functions" | ternary "" $component)) | indent 10 | trim }}
          args: [watch, --port=8080]
          ports:
            - { name: http, containerPort: 8080 }
          {{- include "headroom.plainProbes" "HTTP" | nindent 10 }}
{{- end }}
{{- end }}
