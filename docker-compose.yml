# docker compose up
#     Crawls config/crawl.toml on SQLite, with the dashboard at http://127.0.0.1:8765/. Repeat it to resume.
# POSTGRES_PASSWORD=... docker compose --profile cluster up --scale worker=3
#     The same on PostgreSQL, with workers.

x-crawler: &crawler
  build: .
  init: true
  entrypoint: start
  volumes:
    - jobs:/jobs
    - ./config:/config:ro
  environment:
    JOBS: /jobs
    CONFIG: /config/crawl.toml
    BIND: 0.0.0.0 # within the container; it is published on loopback only
    PORT: "8765"
    PGHOST: database
    PGPORT: "5432"
    PGUSER: crawler
    PGDATABASE: crawler
    PGPASSWORD: ${POSTGRES_PASSWORD:-}

services:
  crawler:
    <<: *crawler
    command: crawl

  dashboard:
    <<: *crawler
    command: serve
    ports:
      - 127.0.0.1:8765:8765

  worker:
    <<: *crawler
    command: worker
    profiles: [cluster]

  database:
    image: postgres:17
    profiles: [cluster]
    environment:
      POSTGRES_USER: crawler
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # there is no default, and the image refuses an empty one
    volumes:
      - database:/var/lib/postgresql/data

volumes:
  jobs:
  database:
