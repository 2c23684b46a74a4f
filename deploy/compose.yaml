# Needs REDIS_PASSWORD and REPOS in deploy/.env, and the model keys in deploy/keys.env. See docs/deployment.md.
name: maestro

x-maestro: &maestro
  image: maestro
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy
  environment:
    MAESTRO_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env, in letters and digits}@redis:6379/0

x-volumes:
  # At the same path as on the host, so that a run submitted there gets its branch.
  repos: &repos ${REPOS:?set it in deploy/.env to the folder of your repositories}:${REPOS}

services:
  redis:
    image: redis:8
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 30
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]

  controller:
    <<: *maestro
    command: ["serve"]
    volumes: ["home:/var/lib/maestro", *repos]

  worker:
    <<: *maestro
    command: ["worker"]
    env_file: keys.env
    deploy:
      replicas: 2
    stop_grace_period: 10m # to drain
    security_opt: # bubblewrap needs user namespaces, and a /proc of its own
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

  dashboard:
    <<: *maestro
    command: ["dashboard", "--shared", "--host", "0.0.0.0", "--port", "7420"]
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["home:/var/lib/maestro", *repos]

volumes:
  redis:
  home:
