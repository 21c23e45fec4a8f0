{{- $name := print (include "snodo.name" .) "-controller" }}
{{- $labels := include "snodo.selector" (list . "controller") }}
{{- $own := .Values.controller }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "snodo.pod" (list . 10001 $own) | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add $own.drainSeconds 15 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: controller
          {{- include "snodo.daemon" . | nindent 10 }}
          command: [snodo-controller]
          args:
            - --listen=0.0.0.0:7443
            - --http_listen=0.0.0.0:9443
            - --console_listen=0.0.0.0:8443
            - --key_dir=/etc/snodo/keys
            - --cache_dir=/var/cache/snodo/controller
            - --drain_time={{ $own.drainSeconds }}s
            - --log_format={{ .Values.logFormat }}
            {{- if $own.tlsSecret }}
            - --tls_cert=/etc/snodo/tls/tls.crt
            - --tls_key=/etc/snodo/tls/tls.key
            {{- end }}
            {{- range $own.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env:
            {{- if .Values.database.bundled.enabled }}
            - name: SNODO_DATABASE
              value: host={{ include "snodo.name" . }}-postgres user=snodo dbname=snodo
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: {{ .Values.database.secret | quote }}, key: password}
            {{- else }}
            - name: SNODO_DATABASE
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.database.secret | quote }}
                  key: {{ .Values.database.key | quote }}
            {{- end }}
            {{- with concat .Values.env $own.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: api, containerPort: 7443}
            - {name: console, containerPort: 8443}
            - {name: status, containerPort: 9443}
          resources: {{- toYaml $own.resources | nindent 12 }}
          volumeMounts:
            - {name: keys, mountPath: /etc/snodo/keys, readOnly: true}
            - {name: cache, mountPath: /var/cache/snodo}
            - {name: tmp, mountPath: /tmp}
            {{- if $own.tlsSecret }}
            - {name: tls, mountPath: /etc/snodo/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: keys
          secret: {secretName: {{ .Values.keysSecret | quote }}, defaultMode: 288}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- if $own.tlsSecret }}
        - name: tls
          secret: {secretName: {{ $own.tlsSecret | quote }}, defaultMode: 288}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "snodo.name" . }}
  labels: {{- $labels | nindent 4 }}
  annotations: {{- toYaml $own.service.annotations | nindent 4 }}
spec:
  type: {{ $own.service.type }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: api, port: {{ $own.service.port }}, targetPort: api}
    - {name: console, port: {{ $own.service.consolePort }}, targetPort: console}
---
{{ include "snodo.disruptionBudget" (list $name $labels) }}
