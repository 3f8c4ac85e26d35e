# docker compose up                      one server on http://127.0.0.1:8000; its first start shows the API key
# docker compose --profile replicas up   also two replicas on an S3 registry, behind http://127.0.0.1:8080
# docker compose --profile dask up       also a server that fits on a Dask cluster, on http://127.0.0.1:8001
name: oddsmith

x-server: &server
  init: true
  restart: unless-stopped
  stop_grace_period: 1m

x-with-extras: &with-extras
  <<: *server
  build:
    context: .
    args:
      EXTRAS: "[s3,dask]"

x-dask: &dask
  <<: *with-extras
  profiles: [dask]
  networks: [cluster]
  healthcheck:
    disable: true

services:
  oddsmith:
    <<: *server
    build: .
    environment: [ODDSMITH_API_KEY, ODDSMITH_SCORING_KEY, ODDSMITH_WORKERS]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["registry:/data"]

  replica:
    <<: *with-extras
    profiles: [replicas]
    deploy:
      replicas: 2
    environment:
      - ODDSMITH_REGISTRY=${ODDSMITH_REGISTRY:-s3://oddsmith/registry}
      - ODDSMITH_API_KEY
      - ODDSMITH_SCORING_KEY
      - AWS_ACCESS_KEY_ID
      - AWS_SECRET_ACCESS_KEY
      - AWS_SESSION_TOKEN
      - AWS_REGION
      - AWS_ENDPOINT_URL
      - AWS_ALLOW_HTTP

  proxy:
    image: nginx:1.28-alpine
    profiles: [replicas]
    restart: unless-stopped
    depends_on:
      replica:
        condition: service_healthy
    configs:
      - source: proxy
        target: /etc/nginx/conf.d/default.conf
    ports: ["127.0.0.1:8080:8080"]

  trainer:
    <<: *with-extras
    profiles: [dask]
    depends_on: [scheduler, worker]
    networks: [default, cluster]
    environment:
      - ODDSMITH_API_KEY
      - ODDSMITH_DATA_ROOT=/tables
      - ODDSMITH_DASK_SCHEDULER=tcp://scheduler:8786
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["registry:/data", "${TABLES:-./examples}:/tables:ro"]

  scheduler:
    <<: *dask
    command: [dask, scheduler, --host, scheduler, --no-dashboard]

  worker:
    <<: *dask
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --no-dashboard]
    deploy:
      replicas: 2
    volumes: ["${TABLES:-./examples}:/tables:ro"]

configs:
  proxy:
    content: |
      # Replicas come and go with new addresses, so Docker's own DNS is asked again every few seconds.
      resolver 127.0.0.11 valid=5s ipv6=off;
      upstream replicas {
        zone replicas 64k;
        server replica:8000 resolve;
        keepalive 64;
      }
      server {
        listen 8080;
        client_max_body_size 0;
        location / {
          proxy_pass http://replicas;
          proxy_http_version 1.1;
          proxy_set_header Connection "";
          proxy_set_header Host $$http_host;
          proxy_request_buffering off;
          proxy_read_timeout 1h;
        }
      }

networks:
  cluster:
    internal: true # Whoever reaches a Dask scheduler can run code on its workers.

volumes:
  registry:
