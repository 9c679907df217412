# One machine. docs/deploying.md says what goes into .env beside this file.
x-hookgate: &hookgate
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  environment:
    HOOKGATE_URL: "https://${DOMAIN:?set it in .env to this machine's public name}"
    HOOKGATE_DATABASE_URL: "postgresql://hookgate:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/hookgate"
    HOOKGATE_REDIS_URL: redis://redis:6379/0
    HOOKGATE_SECRET_KEY: "${HOOKGATE_SECRET_KEY:?set it in .env}"
    HOOKGATE_METRICS_TOKEN: "${HOOKGATE_METRICS_TOKEN:-}"
    HOOKGATE_LOG_FORMAT: json
    HOOKGATE_PROXIES: "1"
  env_file: .env # for any further HOOKGATE_* setting
  volumes: ["data:/var/lib/hookgate"]
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  gate:
    <<: *hookgate
    command: [serve, --role, gate, --host, 0.0.0.0]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *hookgate
    command: [serve, --role, worker]

  scheduler:
    <<: *hookgate
    command: [serve, --role, scheduler]

  proxy:
    image: caddy:2.11 # 2.11.2 or later: an earlier one loses a call's body when it tries again
    environment:
      DOMAIN: "${DOMAIN}"
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    restart: unless-stopped

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=250] # for eight gate processes at their busiest
    environment:
      POSTGRES_USER: hookgate
      POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, hookgate]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:7
    # Nothing in it needs to last. Only session state expires, so only that is ever evicted.
    command: [redis-server, --save, "", --maxmemory, 512mb, --maxmemory-policy, volatile-lru]
    restart: unless-stopped

volumes:
  certificates:
  data:
  postgres:
