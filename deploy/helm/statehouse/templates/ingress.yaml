{{- if .Values.ingress.enabled }}
{{- $host := required "ingress.host is required" .Values.ingress.host }}
{{- $defaults := dict
  "nginx.ingress.kubernetes.io/proxy-body-size" (printf "%dm" (mul 8 .Values.maxStateMiB))
  "nginx.ingress.kubernetes.io/proxy-request-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "300"
  "nginx.ingress.kubernetes.io/proxy-send-timeout" "300" }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "statehouse.metadata" . | nindent 2 }}
  annotations:
    {{- mergeOverwrite $defaults .Values.ingress.annotations | toYaml | nindent 4 }}
spec:
  ingressClassName: {{ .Values.ingress.className | quote }}
  tls:
    - hosts: [{{ $host | quote }}]
      secretName: {{ required "ingress.tlsSecret is required: tokens and states must not travel in the clear" .Values.ingress.tlsSecret | quote }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "statehouse.name" . }}
                port: {name: http}
{{- end }}
