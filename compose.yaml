# A server with passwords, a Dask scheduler and workers. See docs/serving.md.
#
#   export PTANOISE_DATA=/path/to/pulsars PTANOISE_PUBLIC_URL=https://example.org/noise
#   docker compose run --rm --no-deps --entrypoint /usr/local/bin/_entrypoint.sh server \
#     ptanoise add-user NAME --users /runs/users.json
#   docker compose up --scale worker=4
#
# Run remove-user and hash-passwords as add-user is run; the server needs no restart.
# Point a proxy with TLS at port 5006 of this machine's loopback.
x-service: &service
  build: .
  init: true
  restart: unless-stopped

x-dask: &dask
  <<: *service
  entrypoint: [/usr/local/bin/_entrypoint.sh, dask]
  networks: [dask]

services:
  # Its keys keep out other users of the host, who can reach the containers' addresses.
  keys:
    <<: *service
    restart: "no"
    network_mode: none
    volumes: ["keys:/keys"]
    entrypoint: [/usr/local/bin/_entrypoint.sh, sh, -c]
    command:
      - test -f /keys/cert.pem || openssl req -x509 -newkey rsa:3072 -nodes -days 3650
        -subj /CN=ptanoise -keyout /keys/key.pem -out /keys/cert.pem

  scheduler:
    <<: *dask
    depends_on: &after-keys
      keys: {condition: service_completed_successfully}
    volumes: ["keys:/keys:ro"]
    environment:
      # The server finds out which job kills workers.
      DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES: "0"
      DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES: "[]"
    command: scheduler --protocol tls --no-dashboard --preload ptanoise_core.jobs.tls
      --tls-ca-file /keys/cert.pem --tls-cert /keys/cert.pem --tls-key /keys/key.pem

  worker:
    <<: *dask
    depends_on: *after-keys
    volumes: ["keys:/keys:ro"]
    environment:
      DASK_DISTRIBUTED__WORKER__HTTP__ROUTES: "[]"
      MALLOC_MMAP_THRESHOLD_: "33554432"
      MALLOC_TRIM_THRESHOLD_: "536870912"
    command: worker tls://scheduler:8786 --nthreads 1 --memory-limit 4GB --no-dashboard
      --preload ptanoise_core.jobs.tls
      --tls-ca-file /keys/cert.pem --tls-cert /keys/cert.pem --tls-key /keys/key.pem

  server:
    <<: *service
    depends_on: [scheduler]
    networks: [default, dask]
    ports: ["127.0.0.1:5006:5006"]
    volumes: ["runs:/runs", "keys:/keys:ro", "${PTANOISE_DATA:?}:/data:ro"]
    command: --address 0.0.0.0 --port 5006 --users /runs/users.json --data /data
      --public-url ${PTANOISE_PUBLIC_URL:-http://localhost:5006} --scheduler tls://scheduler:8786
      --tls-ca-file /keys/cert.pem --tls-cert /keys/cert.pem --tls-key /keys/key.pem

networks:
  dask:

volumes:
  keys:
  runs:
