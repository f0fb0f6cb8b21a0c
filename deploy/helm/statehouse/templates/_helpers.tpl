{{- define "statehouse.name" -}}
{{- ternary .Release.Name (printf "%s-statehouse" .Release.Name) (contains "statehouse" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "statehouse.selector" -}}
app.kubernetes.io/name: statehouse
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "statehouse.metadata" -}}
name: {{ include "statehouse.name" . }}
labels:
  {{- include "statehouse.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}
