# Temporal on PostgreSQL, its UI, and a pool of workers. See docs/deployment.md.
#   OPENAI_API_KEY=sk-... docker compose up -d --scale worker=3
name: dogged

x-password: &password ${POSTGRES_PASSWORD:-temporal}

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *password
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      # Over TCP, since the server that first sets the database up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 5s
      retries: 30

  schema:
    image: temporalio/admin-tools:1.31.0
    restart: on-failure:5
    entrypoint: [/bin/sh, /deploy/schema.sh]
    environment:
      SQL_PASSWORD: *password
    volumes: [./deploy:/deploy:ro]
    networks: [database]
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      # All of the server's parts are in this container, which has an address on two networks.
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
    volumes: [./deploy:/deploy:ro]
    networks: [database, default]
    ports: ["127.0.0.1:${TEMPORAL_PORT:-7233}:7233"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      retries: 30
      start_period: 30s
    depends_on:
      schema: { condition: service_completed_successfully }

  namespace:
    image: temporalio/admin-tools:1.31.0
    restart: on-failure:5
    entrypoint: [/bin/sh, /deploy/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      RETENTION: ${RETENTION:-90d}
    volumes: [./deploy:/deploy:ro]
    depends_on:
      temporal: { condition: service_healthy }

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:${TEMPORAL_UI_PORT:-8233}:8080"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 10s
    depends_on:
      temporal: { condition: service_healthy }

  worker:
    build: .
    restart: unless-stopped
    # Commands outlive their parents, so something has to reap them.
    init: true
    command: [--pool, "${POOL:-default}", --max-tasks, "${MAX_TASKS:-4}", --metrics, "0.0.0.0:9464"]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      DOGGED_API:
      MODEL_ID:
    # Each replica takes a home of its own on this volume, and finds it again after a restart.
    volumes: [homes:/run/homes]
    # The sandbox makes namespaces and mounts /proc, which Docker's defaults forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined, no-new-privileges=true]
    cap_drop: [ALL]
    stop_grace_period: 30s
    depends_on:
      namespace: { condition: service_completed_successfully }

networks:
  # Out of the reach of the workers, and so of the model's commands.
  database: { internal: true }

volumes:
  postgres:
  homes:
