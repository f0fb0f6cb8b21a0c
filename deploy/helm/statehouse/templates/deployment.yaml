{{- $secret := required "existingSecret is required: a Secret with database-url and master-key" .Values.existingSecret }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "statehouse.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "statehouse.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "statehouse.selector" . | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (sha256sum .Values.config)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: {{ .Values.automountServiceAccountToken }}
      # A Service named statehouse would add STATEHOUSE_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds .Values.shutdownTimeoutSeconds 10 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "statehouse.selector" . | nindent 14 }}
      containers:
        - name: statehouse
          image: "{{ required "image.repository is required" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          ports:
            - {name: http, containerPort: 8080}
          env:
            - {name: STATEHOUSE_CONFIG, value: /etc/statehouse/statehouse.toml}
            - {name: STATEHOUSE_ALLOW_PLAIN_HTTP, value: "true"}
            - {name: STATEHOUSE_MAX_STATE_SIZE, value: "{{ int .Values.maxStateMiB }}MiB"}
            - {name: STATEHOUSE_SHUTDOWN_DELAY, value: "{{ int .Values.shutdownDelaySeconds }}s"}
            - {name: STATEHOUSE_SHUTDOWN_TIMEOUT, value: "{{ int .Values.shutdownTimeoutSeconds }}s"}
            {{- if .Values.ingress.enabled }}
            - {name: STATEHOUSE_PUBLIC_URL, value: "https://{{ .Values.ingress.host }}"}
            # An Ingress has no portable way to leave out a path.
            - {name: STATEHOUSE_PRIVATE_METRICS, value: "true"}
            {{- with .Values.ingress.trustedProxies }}
            - {name: STATEHOUSE_TRUSTED_PROXIES, value: {{ join "," . | quote }}}
            {{- end }}
            {{- end }}
            - name: STATEHOUSE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: database-url}
            # Optional here, since the key may live elsewhere. The server does not start without one.
            - name: STATEHOUSE_MASTER_KEY
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: master-key, optional: true}
            - name: STATEHOUSE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: admin-token, optional: true}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          # Leaves time for migrations.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Outlasts a failover: a server holds requests while its database is away, and an empty Service cannot.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 9
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/statehouse, readOnly: true}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "statehouse.name" . }}}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
