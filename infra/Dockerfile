# One image for the head, the workers and the job. From the project's root:
#   docker build -f infra/Dockerfile -t sweeper .
FROM python:3.13-slim

# KubeRay's health probes run wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client wget \
    && rm -rf /var/lib/apt/lists/*

# The build context, or a git URL such as git+https://HOST/OWNER/sweeper@COMMIT.
ARG SWEEPER_SOURCE=/source
# Sweeper goes first, as it holds the list of tested releases of its dependencies. The extra adds Ray's job server.
RUN --mount=type=bind,target=/source pip install --no-cache-dir --no-deps "$SWEEPER_SOURCE" \
    && tested=$(python -I -c 'import sweeper; print(sweeper.__path__[0])')/constraints.txt \
    && pip install --no-cache-dir --constraint "$tested" "$SWEEPER_SOURCE" "ray[default]"
COPY --chmod=755 jobs/nightly.sh /usr/local/bin/sweeper-nightly

# Without the last file, a Ray head asks cloud metadata addresses where it runs.
RUN useradd --create-home --uid 1000 sweeper && install -d -o sweeper /state \
    && echo '{}' >/home/sweeper/ray_bootstrap_config.yaml
USER 1000
WORKDIR /home/sweeper
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
CMD ["sweeper", "--help"]
