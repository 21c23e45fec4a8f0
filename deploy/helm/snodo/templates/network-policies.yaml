{{- if .Values.networkPolicy.enabled }}
{{- $name := include "snodo.name" . }}
{{- $policy := .Values.networkPolicy }}
{{- $controller := include "snodo.selector" (list . "controller") | fromYaml | toJson }}
{{- $worker := include "snodo.selector" (list . "worker") | fromYaml | toJson }}
{{- $postgres := include "snodo.selector" (list . "postgres") | fromYaml | toJson }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-controller
  labels: {{ $controller }}
spec:
  podSelector: {matchLabels: {{ $controller }}}
  policyTypes: [Ingress{{ if $policy.controllerEgress }}, Egress{{ end }}]
  ingress:
    - {ports: [{port: 7443}], from: [{podSelector: {matchLabels: {{ $worker }}}}]}
    - {ports: [{port: 7443}, {port: 8443}], from: {{ toJson $policy.clientsFrom }}}
    - {ports: [{port: 9443}], from: {{ toJson $policy.metricsFrom }}}
  {{- with $policy.controllerEgress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    - {ports: [{port: 5432}], to: [{podSelector: {matchLabels: {{ $postgres }}}}]}
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-worker
  labels: {{ $worker }}
spec:
  podSelector: {matchLabels: {{ $worker }}}
  policyTypes: [Ingress{{ if $policy.workerEgress }}, Egress{{ end }}]
  ingress:
    - {ports: [{port: 9443}], from: {{ toJson $policy.metricsFrom }}}
  {{- with $policy.workerEgress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    - {ports: [{port: 7443}], to: [{podSelector: {matchLabels: {{ $controller }}}}]}
    - ports: [{port: 17443}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ include "snodo.runnerNamespace" $ }}}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if .Values.database.bundled.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-postgres
  labels: {{ $postgres }}
spec:
  podSelector: {matchLabels: {{ $postgres }}}
  policyTypes: [Ingress, Egress]
  ingress:
    - {ports: [{port: 5432}], from: [{podSelector: {matchLabels: {{ $controller }}}}]}
{{- end }}
{{- end }}
