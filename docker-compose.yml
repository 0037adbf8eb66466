# The same Neo4j as the built-in server, for those who prefer Docker:
#   export NEO4J_PASSWORD=$(openssl rand -hex 16) NEO4J_URI=bolt://127.0.0.1:7687
#   docker compose up --wait
# With the HTTP service too:
#   docker compose --profile serve up --wait
services:
  neo4j:
    image: neo4j:2026.10.2-community
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?choose a password of 8 characters or more, with no slash}"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_server_http_x__forward_enabled: "false"
      NEO4J_dbms_security_http__static__content__security__policy__header: >-
        default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; font-src 'self' data:;
        base-uri 'none'; object-src 'none'; frame-ancestors 'none';
        connect-src 'self' http://127.0.0.1:* http://localhost:* ws://127.0.0.1:* ws://localhost:*
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 1g
    volumes:
      - data:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--spider", "http://127.0.0.1:7474"]
      interval: 5s
      timeout: 5s
      retries: 30
  trustgraph:
    profiles: [serve]
    build: .
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD}
      TRUSTGRAPH_API_KEY: ${TRUSTGRAPH_API_KEY:-}
      TRUSTGRAPH_READ_KEY: ${TRUSTGRAPH_READ_KEY:-}
    volumes:
      - home:/home/trustgraph
    depends_on:
      neo4j:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      start_period: 60s
    stop_grace_period: 40s
    restart: unless-stopped
volumes:
  data:
  home:
