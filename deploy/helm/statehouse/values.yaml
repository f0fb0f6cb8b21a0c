image:
  # Required: where you pushed the image built from the Dockerfile.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullSecrets: []

# Required: a Secret with the keys database-url and master-key, and optionally admin-token.
existingSecret: ""

replicas: 2
maxUnavailable: 1

# The ingress takes bodies of 8 times this, which a cloud block may send.
maxStateMiB: 512
# How long a stopping pod keeps serving while it is taken out of the Service, and then waits for its requests.
shutdownDelaySeconds: 10
shutdownTimeoutSeconds: 60

# The server's TOML file: other settings, and [[oidc]] tables. No secrets.
config: ""
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# For an issuer whose token_file or ca_file is the pod's own, as in the Kubernetes recipe.
automountServiceAccountToken: false

# Above memory_budget and cache_size together.
resources:
  requests: {cpu: 250m, memory: 1Gi}
  limits: {memory: 4Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []

ingress:
  enabled: false
  className: nginx
  host: ""
  tlsSecret: ""
  annotations: {}
  # The networks of the controller's pods, such as [10.244.0.0/16]. Without them, every client has its address.
  trustedProxies: []
