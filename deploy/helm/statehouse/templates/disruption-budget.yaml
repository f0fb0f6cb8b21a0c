apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "statehouse.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "statehouse.selector" . | nindent 6 }}
