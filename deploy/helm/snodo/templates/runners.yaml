{{- $name := include "snodo.name" . }}
{{- $namespace := include "snodo.runnerNamespace" . }}
{{- $labels := include "snodo.selector" (list . "runner") }}
{{- if .Values.runners.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels:
    {{- $labels | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-worker
  namespace: {{ $namespace }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-worker
  namespace: {{ $namespace }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-worker}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-worker, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ $name }}-runners
  namespace: {{ $namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  hard: {pods: {{ .Values.runners.maxPods | quote }}}
---
# No pod here may open a connection, to DNS or anything else.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-runners
  namespace: {{ $namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
{{- range $poolName, $_ := .Values.pools }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-runners-{{ $poolName }}
  namespace: {{ $namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "snodo.selector" (list $ "runner" $poolName) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
          podSelector:
            matchLabels: {{- include "snodo.selector" (list $ "worker" $poolName) | nindent 14 }}
      ports: [{port: 17443}]
{{- end }}
