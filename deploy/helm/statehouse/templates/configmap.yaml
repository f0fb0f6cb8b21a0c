apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "statehouse.metadata" . | nindent 2 }}
data:
  statehouse.toml: {{ .Values.config | quote }}
