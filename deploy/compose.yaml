# A team server on one machine. docs/kubernetes.md has the steps.
name: snodo

x-snodo: &snodo
  image: ${SNODO_IMAGE:-snodo}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  tmpfs: [/tmp]

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: snodo
      POSTGRES_PASSWORD: ${SNODO_DATABASE_PASSWORD:?choose a password for PostgreSQL}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=snodo]
      interval: 2s
      retries: 60
    networks: [database]
    volumes: [postgres:/var/lib/postgresql]

  # Runs once for each start. Workers get two of the files, and never the rest.
  keys:
    <<: *snodo
    command:
      - sh
      - -ec
      - |
        snodo-controller --make_keys --key_dir /etc/snodo/keys --hostnames "$$0"
        cp /etc/snodo/keys/tls.crt /etc/snodo/keys/worker.token /etc/snodo/worker
      - controller,${SNODO_HOSTNAMES:-localhost,127.0.0.1}
    network_mode: none
    volumes: [keys:/etc/snodo/keys, worker-keys:/etc/snodo/worker]

  controller:
    <<: *snodo
    restart: unless-stopped
    command:
      - snodo-controller
      - --listen=0.0.0.0:7443
      - --http_listen=0.0.0.0:9443
      - --console_listen=0.0.0.0:8443
      - --key_dir=/etc/snodo/keys
      - --cache_dir=/var/cache/snodo/controller
      - --drain_time=20s
    environment:
      SNODO_DATABASE: host=postgres user=snodo dbname=snodo
      PGPASSWORD: ${SNODO_DATABASE_PASSWORD}
    depends_on:
      keys: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}
    stop_grace_period: 35s
    networks: [default, database]
    ports: ["${SNODO_BIND:-127.0.0.1}:7443:7443", "${SNODO_BIND:-127.0.0.1}:8443:8443"]
    volumes: [keys:/etc/snodo/keys:ro, /var/cache/snodo]

  worker:
    <<: *snodo
    image: ${SNODO_WORKER_IMAGE:-${SNODO_IMAGE:-snodo}}
    restart: unless-stopped
    command:
      - snodo-worker
      - --server=https://controller:7443
      - --ca_file=/etc/snodo/worker/tls.crt
      - --token_file=/etc/snodo/worker/worker.token
      - --data_dir=/var/cache/snodo/worker
      - --http_listen=0.0.0.0:9443
      - --drain_time=10m
    # Bubblewrap must make namespaces and mount /proc, which Docker's default profiles forbid.
    security_opt:
      - no-new-privileges
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    depends_on: [controller]
    stop_grace_period: 10m30s
    volumes: [worker-keys:/etc/snodo/worker:ro, /var/cache/snodo]

networks:
  database: {internal: true}

volumes:
  keys:
  postgres:
  worker-keys:
