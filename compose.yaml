# spangraph on Elasticsearch and Redis, for trying it on one machine. Elasticsearch has its security
# off, so every port is published on loopback only. This file is untested.
#
#   export SPANGRAPH_JWT_SECRET=$(openssl rand -hex 32)
#   docker compose up --build --detach
#   docker compose run --rm --no-deps spangraph token --space '*'
services:
  spangraph:
    build: .
    environment:
      SPANGRAPH_JWT_SECRET: ${SPANGRAPH_JWT_SECRET:?set it to 32 or more random bytes}
      SPANGRAPH_ELASTICSEARCH: http://elasticsearch:9200
      SPANGRAPH_DATASET: agent_builder,generic
      SPANGRAPH_REDIS: redis://redis:6379
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 30s
    depends_on: [elasticsearch, redis]

  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:8.19.21
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["traces:/usr/share/elasticsearch/data"]

  redis:
    image: redis:8
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]

volumes:
  traces:
