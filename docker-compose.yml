name: ordinate

x-ordinate: &ordinate
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    postgres:
      condition: service_healthy

x-database: &database
  ORDINATE_DATABASE_URL: postgresql://ordinate@postgres/ordinate
  PGPASSWORD: &password ${POSTGRES_PASSWORD:-ordinate}

services:
  api:
    <<: *ordinate
    command: [serve, --host, 0.0.0.0, --no-worker]
    environment:
      <<: *database
      ORDINATE_API_KEY: ${ORDINATE_API_KEY:?set it to a long random secret, such as the output of openssl rand -hex 32}
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/ready')"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *ordinate
    command: [worker]
    environment: *database
    healthcheck:
      test: [CMD, ordinate, worker, --check]
      interval: 30s
      start_period: 2m

  # It publishes no port: only the services above reach it.
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ordinate
      POSTGRES_PASSWORD: *password
    volumes:
      - registry:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ordinate]
      interval: 2s
      retries: 30

volumes:
  registry:
