{{- if .Values.database.bundled.enabled }}
{{- $name := print (include "snodo.name" .) "-postgres" }}
{{- $labels := include "snodo.selector" (list . "postgres") }}
{{- $own := .Values.database.bundled }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "snodo.pod" (list . $own.user $own) | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      containers:
        - name: postgres
          image: {{ $own.image | quote }}
          {{- include "snodo.containerSecurity" . | nindent 10 }}
          args: [-c, max_connections=200]
          env:
            - {name: POSTGRES_USER, value: snodo}
            - {name: POSTGRES_INITDB_ARGS, value: --encoding=UTF8}
            # A folder inside the volume, since PostgreSQL must own it.
            - {name: PGDATA, value: /var/lib/postgresql/snodo}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ .Values.database.secret | quote }}, key: password}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=snodo]}
            timeoutSeconds: 5
          resources: {{- toYaml $own.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: sockets, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: sockets, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ $own.storage | quote }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: postgres, port: 5432}
{{- end }}
