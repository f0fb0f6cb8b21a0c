# Plain HTTP on the host's loopback: put a TLS proxy in front. The secrets come from .env; see docs/operations.md.
name: statehouse

services:
  statehouse:
    build: ../..
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      STATEHOUSE_DATABASE_URL: postgres://statehouse:${POSTGRES_PASSWORD:?see docs/operations.md}@postgres/statehouse
      STATEHOUSE_MASTER_KEY: ${STATEHOUSE_MASTER_KEY:?see docs/operations.md}
      STATEHOUSE_ADMIN_TOKEN: ${STATEHOUSE_ADMIN_TOKEN:?see docs/operations.md}
      STATEHOUSE_ALLOW_PLAIN_HTTP: "true"
    ports: ["127.0.0.1:8080:8080"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 4g
    # Longer than shutdown_timeout.
    stop_grace_period: 70s

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: statehouse
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/operations.md}
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256m
    healthcheck:
      # Over TCP: the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, statehouse]
      interval: 5s
      retries: 24

volumes:
  postgres:
