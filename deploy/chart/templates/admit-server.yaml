{{- if include "headroom.servesWebhook" . }}
{{- $of := list . "admit" }}
{{- $ratios := .Values.admit.ratios }}
{{- include "headroom.account" (dict "root" . "component" "admit" "does" (list "admit")) }}
---
# Not a Knative Service: those cannot end TLS, which the API server insists on.
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
spec:
  replicas: {{ .Values.admit.replicas }}
  selector:
    matchLabels:
      {{- include "headroom.selectorLabels" $of | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "headroom.selectorLabels" $of | nindent 8 }}
    spec:
      {{- include "headroom.plainPodBasics" $of | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "headroom.selectorLabels" $of | nindent 14 }}
      containers:
        - {{ include "headroom.container" $of | indent 10 | trim }}
          args:
            - serve
            - --port=8443
            {{- if include "headroom.makesCertificate" . }}
            - --webhook-configuration={{ include "headroom.webhookConfiguration" . }}
            {{- else }}
            - --tls-cert=/etc/headroom/tls/tls.crt
            - --tls-key=/etc/headroom/tls/tls.key
            {{- end }}
            - --memory-request-to-limit-percent={{ int $ratios.memoryRequestToLimitPercent }}
            - --limit-cpu-to-memory-percent={{ int $ratios.limitCPUToMemoryPercent }}
            - --cpu-request-to-limit-percent={{ int $ratios.cpuRequestToLimitPercent }}
            - --cpu-request-to-request-percent={{ int $ratios.cpuRequestToRequestPercent }}
          ports:
            - { name: https, containerPort: 8443 }
          {{- include "headroom.plainProbes" "HTTPS" | nindent 10 }}
          # Keeps answering until the API server has stopped sending to this pod.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          {{- if not (include "headroom.makesCertificate" .) }}
          volumeMounts:
            - { name: tls, mountPath: /etc/headroom/tls, readOnly: true }
      volumes:
        - name: tls
          secret:
            secretName: {{ include "headroom.nameOf" $of }}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
spec:
  selector:
    {{- include "headroom.selectorLabels" $of | nindent 4 }}
  ports:
    - { name: https, port: 443, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "headroom.metadata" $of | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "headroom.selectorLabels" $of | nindent 6 }}
{{- end }}
