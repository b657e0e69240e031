# docker compose up                  then open the presenter's link, which the gateway prints
# docker compose run --rm loadgen    a crowd, and a verdict
#
# docs/compose.md has the rest. This file keeps to what docker-compose 1.29 understands too.

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 3
  start_period: 2m

# Docker would ask the outside world for the name of a stopped container. With no
# answer that takes 10 s, and an election waits for it. These settings make it fail at once.
x-inside: &inside
  networks: [inside]
  dns_search: .
  dns_opt: ["ndots:1"]

x-zookeeper: &zookeeper
  <<: *inside
  image: ${ZOOKEEPER_IMAGE:-zookeeper:3.9}
  restart: unless-stopped
  tmpfs: [/logs] # unused, and else a new nameless volume at every "up"
  healthcheck:
    <<: *checks
    # "ruok" would answer with no quorum. A newline after the word can lose the answer to a reset.
    test: printf srvr | nc -w 2 127.0.0.1 2181 | grep -q Mode

x-ensemble: &ensemble
  ZOO_SERVERS: server.1=zk1:2888:3888;2181 server.2=zk2:2888:3888;2181 server.3=zk3:2888:3888;2181
  # The lessons wait out sessions of 2 s, and a session ends only on a tick. The two limits count ticks.
  ZOO_TICK_TIME: "500"
  ZOO_INIT_LIMIT: "60"
  ZOO_SYNC_LIMIT: "10"
  ZOO_CFG_EXTRA: maxSessionTimeout=60000 quorumListenOnAllIPs=true
  ZOO_MAX_CLIENT_CNXNS: "0"
  ZOO_AUTOPURGE_PURGEINTERVAL: "1"
  ZOO_ADMINSERVER_ENABLED: "false"

x-hongbao: &hongbao
  <<: *inside
  build:
    context: .
    args:
      - GO_IMAGE=${GO_IMAGE:-golang:1.26}
      - GOPROXY
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# loadgen runs the gateway's image, so "up --build" keeps it current. The replicas'
# has another name, because two builds at once can't both make the same one.
x-shared-image: &shared-image
  image: ${PROGRAM_IMAGE:-hongbao:local}
  pull_policy: never

x-store: &store
  HONGBAO_ZK: zk1,zk2,zk3

services:
  zk1:
    <<: *zookeeper
    environment: {<<: *ensemble, ZOO_MY_ID: "1"}
    volumes: ["zk1-data:/data", "zk1-datalog:/datalog"]
  zk2:
    <<: *zookeeper
    environment: {<<: *ensemble, ZOO_MY_ID: "2"}
    volumes: ["zk2-data:/data", "zk2-datalog:/datalog"]
  zk3:
    <<: *zookeeper
    environment: {<<: *ensemble, ZOO_MY_ID: "3"}
    volumes: ["zk3-data:/data", "zk3-datalog:/datalog"]

  replica:
    <<: *hongbao
    # The session is shorter than a freeze in the Lab, so that a frozen holder loses its lock.
    command: serve --listen 0.0.0.0:8081 --lab --session-timeout 4s
    environment:
      <<: *store
      HONGBAO_REDIS: redis:6379
      HONGBAO_POSTGRES: postgres://postgres:hongbao@postgres/postgres
    deploy: {replicas: 5}
    restart: unless-stopped
    stop_grace_period: 15s # a claim may wait for 10 s
    healthcheck:
      <<: *checks
      test: [CMD, hongbao, ready, "http://127.0.0.1:8081"]
    depends_on:
      zk1: {condition: service_healthy}
      zk2: {condition: service_healthy}
      zk3: {condition: service_healthy}
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}

  gateway:
    <<: [*hongbao, *shared-image]
    command: gateway --listen 0.0.0.0:8080
    environment:
      <<: *store
      HONGBAO_PUBLIC_URL: http://${GATEWAY_HOST:-127.0.0.1}:${GATEWAY_PORT:-8080}
    networks: [inside, door]
    ports: ["${GATEWAY_HOST:-127.0.0.1}:${GATEWAY_PORT:-8080}:8080"]
    restart: unless-stopped
    stop_grace_period: 15s
    healthcheck:
      <<: *checks
      test: [CMD, hongbao, ready, "http://127.0.0.1:8080"]
    depends_on:
      replica: {condition: service_healthy}

  # It depends on nothing, or running it would undo your experiment: Compose would
  # start the members that you stopped, and might scale the replicas back to five.
  loadgen:
    <<: [*hongbao, *shared-image]
    profiles: [loadgen]
    entrypoint: [hongbao, loadgen]
    environment:
      <<: *store
      HONGBAO_ATTACH: "true"

  # These two hold only teaching locks. They keep their data because an open
  # envelope needs its fencing counter, or its row, after a restart.
  redis:
    image: ${REDIS_IMAGE:-redis:7}
    command: redis-server --appendonly yes --protected-mode no
    restart: unless-stopped
    networks: [inside]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *checks
      test: redis-cli ping | grep -q PONG
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    command: postgres -c max_connections=1000 # a replica opens up to eight
    environment: {POSTGRES_PASSWORD: hongbao}
    restart: unless-stopped
    networks: [inside]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checks
      # By TCP, since the server that first fills the volume listens only on a socket.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, postgres]

networks:
  inside: {internal: true}
  door: {} # a port can't be published from an internal network

volumes:
  zk1-data:
  zk1-datalog:
  zk2-data:
  zk2-datalog:
  zk3-data:
  zk3-datalog:
  redis:
  postgres:
