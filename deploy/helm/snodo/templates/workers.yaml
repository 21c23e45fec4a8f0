{{- $release := include "snodo.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $release }}-worker
  labels: {{- include "snodo.selector" (list . "worker") | nindent 4 }}
{{- range $poolName, $pool := include "snodo.pools" . | fromYaml }}
{{- $name := print $release "-worker-" $poolName }}
{{- $labels := include "snodo.selector" (list $ "worker" $poolName) }}
{{- $runner := pick $pool.runner "resources" "nodeSelector" "tolerations" }}
{{- $_ := set $runner "labels" (include "snodo.selector" (list $ "runner" $poolName) | fromYaml) }}
{{- $_ = set $runner "imagePullPolicy" $.Values.image.pullPolicy }}
{{- with $pool.runner.runtimeClassName }}
{{- $_ = set $runner "runtimeClassName" . }}
{{- end }}
{{- range $.Values.image.pullSecrets }}
{{- $_ = set $runner "imagePullSecrets" (append ($runner.imagePullSecrets | default list) (dict "name" .)) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if eq $pool.autoscaling.kind "none" }}
  replicas: {{ $pool.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "snodo.pod" (list $ 10001 $pool) | nindent 6 }}
      serviceAccountName: {{ $release }}-worker
      terminationGracePeriodSeconds: {{ add $pool.drainSeconds 30 }}
      containers:
        - name: worker
          {{- include "snodo.daemon" $ | nindent 10 }}
          command: [snodo-worker]
          args:
            - --server=https://{{ $release }}.{{ $.Release.Namespace }}.svc:{{ $.Values.controller.service.port }}
            - --ca_file=/etc/snodo/worker/ca.crt
            - --token_file=/etc/snodo/worker/worker.token
            - --data_dir=/var/cache/snodo/worker
            - --http_listen=0.0.0.0:9443
            - --log_format={{ $.Values.logFormat }}
            - {{ print "--labels=" (join "," $pool.labels) | quote }}
            - --slots={{ $pool.slots }}
            - --check_slots={{ $pool.checkSlots }}
            - --drain_time={{ $pool.drainSeconds }}s
            - --sandbox=pod
            - --runner_image={{ $pool.runner.image | default (include "snodo.image" $) }}
            - --runner_namespace={{ include "snodo.runnerNamespace" $ }}
            - {{ print "--runner_settings=" (toJson $runner) | quote }}
            - --warm_runners={{ $pool.runner.warm }}
            - --test_network_policy={{ $.Values.runners.testNetworkPolicy }}
            {{- range $pool.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env: {{- concat $.Values.env $pool.env | toYaml | nindent 12 }}
          ports:
            - {name: status, containerPort: 9443}
          resources: {{- toYaml $pool.resources | nindent 12 }}
          volumeMounts:
            - {name: access, mountPath: /etc/snodo/worker, readOnly: true}
            - {name: cache, mountPath: /var/cache/snodo}
      volumes:
        - name: access
          projected:
            defaultMode: 288
            sources:
              - secret:
                  name: {{ $.Values.keysSecret | quote }}
                  items: [{key: worker.token, path: worker.token}]
              - secret:
                  {{- if $.Values.controller.tlsSecret }}
                  name: {{ $.Values.controller.tlsSecret | quote }}
                  items: [{key: ca.crt, path: ca.crt}]
                  {{- else }}
                  name: {{ $.Values.keysSecret | quote }}
                  items: [{key: tls.crt, path: ca.crt}]
                  {{- end }}
        - {name: cache, emptyDir: {}}
---
{{ include "snodo.disruptionBudget" (list $name $labels) }}
{{- end }}
