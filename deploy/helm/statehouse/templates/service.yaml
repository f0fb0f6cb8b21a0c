apiVersion: v1
kind: Service
metadata:
  {{- include "statehouse.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "statehouse.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
