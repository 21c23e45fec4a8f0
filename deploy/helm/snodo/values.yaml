# docs/kubernetes.md explains these. values.schema.json refuses a key that is not here.

image:
  # Built from deploy/Containerfile and pushed where your cluster can pull it. Required.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. Runner pods need copies in their own namespace.
  pullSecrets: []

# A Secret made of the folder that `snodo-controller --make_keys` fills.
keysSecret: snodo-keys

logFormat: json
# Variables for controllers and workers, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

controller:
  replicas: 2
  drainSeconds: 20
  service:
    type: ClusterIP
    port: 7443
    consolePort: 8443
    annotations: {}
  # A kubernetes.io/tls Secret to serve, in place of the certificate in keysSecret. It must also
  # cover the Service's name, and workers trust its `ca.crt`.
  tlsSecret: ""
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []

database:
  # For a PostgreSQL of your own: a Secret, and its key that holds a libpq connection string.
  secret: snodo-database
  key: url
  bundled:
    # One PostgreSQL pod, with no replica or backup. `secret` must then have the key `password`.
    enabled: false
    image: postgres:18
    # The image's `postgres` account.
    user: 999
    storage: 20Gi
    storageClass: ""
    resources:
      requests: {cpu: 250m, memory: 512Mi}
      limits: {memory: 2Gi}

# Each pool is a Deployment of workers. Its keys replace those of workerDefaults.
pools:
  default: {}

workerDefaults:
  # What the pool offers, for `execution.worker_labels`.
  labels: []
  replicas: 2
  # Steps and test commands at once, for each worker.
  slots: 32
  checkSlots: 8
  drainSeconds: 600
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  autoscaling:
    # `keda` asks Prometheus at monitoring.prometheusUrl. `hpa` needs an adapter that serves
    # snodo_steps_queued as an external metric.
    kind: none
    minReplicas: 1
    maxReplicas: 10
    queuedStepsPerWorker: 4
  runner:
    # Your toolchains, with snodo copied in. Default: `image`.
    image: ""
    # Pods that each worker keeps ready.
    warm: 2
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      # Above `sandbox.memory_mb`, so that snodo is the one to stop a command, and says why.
      limits: {memory: 9Gi, ephemeral-storage: 20Gi}
    nodeSelector: {}
    tolerations: []
    # Such as gVisor's or Kata's.
    runtimeClassName: ""

runners:
  # Whoever may create pods in a namespace can read its Secrets, so runners have their own.
  # Default: the release's namespace and name, then `-runners`.
  namespace: ""
  createNamespace: true
  maxPods: 500
  # Turn this off only if commands may have the cluster's network.
  testNetworkPolicy: true

networkPolicy:
  # For controllers, workers and the database. Runners always have theirs.
  enabled: true
  # NetworkPolicy peers that may reach the API and the console, and that may read metrics. Empty: any.
  clientsFrom: []
  metricsFrom: []
  # NetworkPolicy egress rules, in addition to DNS and the release's own pods. Empty: any.
  controllerEgress: []
  workerEgress: []

monitoring:
  # For the Prometheus Operator.
  podMonitor: false
  prometheusRule: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  labels: {}
  prometheusUrl: ""
