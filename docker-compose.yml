# thyrad on PostgreSQL and Redis. A site's settings go in .env; see docs/install.md.
name: thyrad

x-confined: &confined
  user: "999:999"
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: local}  # which rotates

x-image: &image
  <<: *confined
  build: .

x-part: &part
  <<: *image
  env_file:
    - {path: "${SETTINGS_FILE:-.env}", required: false}
  environment:
    THYRAD_CONFIG: /run/thyrad/thyrad.toml  # the URLs of the database and the broker
    THYRAD_DATA_DIR: /var/lib/thyrad
    THYRAD_DICOM_HOST: 0.0.0.0
    THYRAD_DICOM_PORT: ${THYRAD_DICOM_PORT:-11112}
    THYRAD_HTTP_HOST: 0.0.0.0
    THYRAD_HTTP_PORT: ${THYRAD_HTTP_PORT:-8080}
    # Until a site names its own callers: these containers, and the host itself by way of their gateway.
    THYRAD_ALLOWED_CALLERS: ${THYRAD_ALLOWED_CALLERS:-["*@${SUBNET:-172.29.112.0/24}"]}
  volumes:
    - data:/var/lib/thyrad
    - secrets:/run/thyrad:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  stop_grace_period: 30s

x-probe: &probe
  interval: 30s
  timeout: 20s
  start_period: 3m  # a new worker compiles its kernels

services:
  listener:
    <<: *part
    command: [thyrad, serve, --role, listener]
    ports: ["${PUBLISH_ON:-127.0.0.1}:${THYRAD_DICOM_PORT:-11112}:${THYRAD_DICOM_PORT:-11112}"]
    healthcheck: {<<: *probe, test: [CMD, thyrad, doctor, --alive, listener]}

  worker:
    <<: *part
    command: [thyrad, serve, --role, worker]
    healthcheck: {<<: *probe, test: [CMD, thyrad, doctor, --alive, worker]}

  web:
    <<: *part
    command: [thyrad, serve, --role, web]
    ports: ["${PUBLISH_ON:-127.0.0.1}:${THYRAD_HTTP_PORT:-8080}:${THYRAD_HTTP_PORT:-8080}"]
    healthcheck: {<<: *probe, test: [CMD, thyrad, doctor, --alive, web]}

  secrets:
    <<: *image
    command: [python, /opt/deploy/generate_secrets.py, /run/thyrad, "postgres:5432", "redis:6379"]
    volumes: ["secrets:/run/thyrad"]
    network_mode: none
    restart: "no"

  postgres:
    <<: *confined
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: thyrad
      POSTGRES_PASSWORD_FILE: /run/thyrad/postgres-password
    # A statement that fails must not put its values in the log.
    command: [postgres, -c, max_connections=200, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    tmpfs: [/tmp, "/var/run/postgresql:uid=999,gid=999"]
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/run/thyrad:ro
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, pg_isready, --quiet, --host, 127.0.0.1, --port, "5432", --username, thyrad]
      interval: 5s
      start_period: 1m

  # It only wakes workers, so it keeps nothing on disk.
  redis:
    <<: *confined
    image: redis:7.2-bookworm
    command: [redis-server, /run/thyrad/redis.conf, --bind, 0.0.0.0, --port, "6379", --save, ""]
    volumes: ["secrets:/run/thyrad:ro"]
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /run/thyrad/redis-password) redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

  # The demo: docker compose --env-file deploy/demo/demo.env up --build
  orthanc:
    <<: *confined
    profiles: [demo]
    build: {context: ., target: demo-pacs}
    command: [Orthanc, /opt/demo/orthanc.json]
    environment: {TCP_NODELAY: "1"}
    volumes: ["demo-pacs:/var/lib/demo-pacs"]
    depends_on:
      listener: {condition: service_healthy}
    healthcheck:
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/8042"]
      interval: 5s

  ohif:
    <<: *confined
    profiles: [demo]
    build: {context: ., target: demo-viewer}
    command: [nginx, -e, stderr, -c, /opt/demo/nginx.conf]
    ports: ["127.0.0.1:3000:3000"]  # it has no login, so it is never published further
    depends_on:
      orthanc: {condition: service_healthy}
    healthcheck:
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/3000"]
      interval: 5s

  phantoms:
    <<: *image
    profiles: [demo]
    command: [python, /opt/deploy/send_phantoms.py, "http://orthanc:8042/dicom-web"]
    depends_on:
      orthanc: {condition: service_healthy}
    restart: "no"

networks:
  default:
    ipam:
      config: [{subnet: "${SUBNET:-172.29.112.0/24}"}]

volumes:
  data:
  database:
  secrets:
  demo-pacs:
