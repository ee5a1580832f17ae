# A Ray cluster on one machine. From the project's root:
#   export RAY_AUTH_TOKEN=$(openssl rand -hex 32)
#   docker compose -f infra/compose.yaml up --build --wait
#   docker compose -f infra/compose.yaml exec head sweeper-nightly GIT_URL /state --ray auto
# For many repositories, give /state/settings/repositories.toml in place of GIT_URL.
name: sweeper

x-node: &node
  image: sweeper
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 1gb
  environment: &environment
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a long random string}

services:
  head:
    <<: *node
    build:
      context: ..
      dockerfile: infra/Dockerfile
      args:
        SWEEPER_SOURCE: ${SWEEPER_SOURCE:-/source}
    # The head runs the driver, so it takes no tasks.
    command: >-
      ray start --block --head --num-cpus=0 --dashboard-host=0.0.0.0
      --object-store-memory=500000000 --disable-usage-stats
    environment:
      <<: *environment
      # Passed on if set. Only the driver reads them.
      ANTHROPIC_API_KEY:
      DEEPSEEK_API_KEY:
      GEMINI_API_KEY:
      MISTRAL_API_KEY:
      OPENAI_API_KEY:
      XAI_API_KEY:
      GH_ENTERPRISE_TOKEN:
      GITEA_TOKEN:
      GITHUB_TOKEN:
      GITLAB_TOKEN:
    ports:
      - 127.0.0.1:8265:8265
    volumes:
      - state:/state
      # The roster, if there is one, as config.toml in this folder, and any repositories.toml:
      # - ~/.config/sweeper:/state/settings:ro
    healthcheck:
      test: [CMD, ray, health-check, --address=head:6379]
      interval: 15s
      start_period: 60s

  worker:
    <<: *node
    command: ray start --block --address=head:6379 --num-cpus=2 --object-store-memory=500000000
    depends_on:
      head:
        condition: service_healthy
    deploy:
      replicas: 2

volumes:
  state:
