{{- range $poolName, $pool := include "snodo.pools" . | fromYaml }}
{{- $name := print (include "snodo.name" $) "-worker-" $poolName }}
{{- $scaling := $pool.autoscaling }}
{{- /* Matches the label sets that this pool can take. A pool with labels leaves steps that ask for none to the others. */}}
{{- $one := list }}
{{- range $pool.labels }}
{{- $one = append $one (regexQuoteMeta .) }}
{{- end }}
{{- $pattern := empty $one | ternary "" (printf "(%s)(,(%s))*" (join "|" $one) (join "|" $one)) }}
{{- if eq $scaling.kind "keda" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}
  labels: {{- include "snodo.selector" (list $ "worker" $poolName) | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ $name }}}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "autoscaling by keda needs monitoring.prometheusUrl" $.Values.monitoring.prometheusUrl | quote }}
        query: {{ printf "sum(max by (labels) (snodo_steps_queued{namespace=%q,labels=~%q}))" $.Release.Namespace $pattern | quote }}
        threshold: {{ $scaling.queuedStepsPerWorker | quote }}
    {{- /* An empty queue does not mean that the workers are idle. */}}
    - type: prometheus
      metadata:
        serverAddress: {{ $.Values.monitoring.prometheusUrl | quote }}
        query: {{ printf "sum(snodo_worker_steps_running{namespace=%q,pod=~\"%s-[^-]+-[^-]+\"})" $.Release.Namespace $name | quote }}
        threshold: {{ $pool.slots | quote }}
{{- else if eq $scaling.kind "hpa" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "snodo.selector" (list $ "worker" $poolName) | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          name: snodo_steps_queued
          selector:
            {{- /* A Kubernetes selector can hold neither a pattern nor a comma. */}}
            matchExpressions:
              - {key: labels, operator: In, values: {{ $pool.labels | default (list "") | toJson }}}
        target: {type: AverageValue, averageValue: {{ $scaling.queuedStepsPerWorker | quote }}}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
{{- end }}
{{- end }}
