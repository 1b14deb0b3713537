# Two nodes on one PostgreSQL. docs/operations.md says how to start them.
x-node: &node
  build: .
  environment:
    BRAKE_DATABASE_URL: postgresql://brake@postgres/brake
    PGPASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
    BRAKE_MASTER_KEY: ${BRAKE_MASTER_KEY:?put BRAKE_MASTER_KEY in .env}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 40s

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
  node2:
    <<: *node
    ports: ["127.0.0.1:8090:8080", "127.0.0.1:8091:8081"]
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: brake
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
    volumes: ["ledger:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "brake"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  ledger:
