{{- define "snodo.name" -}}
{{ (contains "snodo" .Release.Name | ternary .Release.Name (print .Release.Name "-snodo")) | trunc 35 | trimSuffix "-" }}
{{- end }}

{{- define "snodo.image" -}}
{{ required "set image.repository to an image built from deploy/Containerfile" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "snodo.runnerNamespace" -}}
{{- $name := .Values.runners.namespace | default (print (print .Release.Namespace "-" .Release.Name | trunc 55) "-runners") }}
{{- if eq $name .Release.Namespace }}
{{- fail "runners.namespace must not be the release's own: workers could then mount its Secrets" }}
{{- end }}
{{- $name }}
{{- end }}

{{/* Takes the root, a component, and perhaps a pool's name. */}}
{{- define "snodo.selector" -}}
app.kubernetes.io/name: snodo
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- if eq (len .) 3 }}
snodo/pool: {{ index . 2 | quote }}
{{- end }}
{{- end }}

{{/* Every pool by name, with the defaults filled in. */}}
{{- define "snodo.pools" -}}
{{- $pools := dict }}
{{- range $name, $pool := .Values.pools }}
{{- $_ := set $pools $name (mergeOverwrite (deepCopy $.Values.workerDefaults) $pool) }}
{{- end }}
{{- toYaml $pools }}
{{- end }}

{{/* The part of a pod's spec that all share. Takes the root, a user id, and the pod's own values. */}}
{{- define "snodo.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ index . 1 }}
  runAsGroup: {{ index . 1 }}
  fsGroup: {{ index . 1 }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with (index . 0).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- with (pick (index . 2) "nodeSelector" "tolerations") }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "snodo.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What the containers of controllers and workers share. */}}
{{- define "snodo.daemon" -}}
image: {{ include "snodo.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "snodo.containerSecurity" . }}
startupProbe:
  httpGet: {path: /healthz, port: status, scheme: HTTPS}
  periodSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /healthz, port: status, scheme: HTTPS}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: status, scheme: HTTPS}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}

{{/* Takes a name, and labels as YAML. */}}
{{- define "snodo.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ index . 0 }}
  labels: {{- index . 1 | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- index . 1 | nindent 6 }}
{{- end }}
