# One image for the controller, the workers and the dashboard. From the repository's root:
#   docker build -f deploy/Dockerfile -t maestro .
# Python, Node and databases are fetched into /var/lib/maestro. Add other toolchains in an image built on this one.
ARG BASE=python:3.12-slim-bookworm
FROM ${BASE}

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git redis-server tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home maestro \
    && install --directory --owner maestro /var/lib/maestro

COPY . /tmp/source
RUN python3 -m venv /opt/maestro \
    && /opt/maestro/bin/pip install --no-cache-dir /tmp/source \
    && rm -rf /tmp/source

ENV PATH=/opt/maestro/bin:$PATH MAESTRO_HOME=/var/lib/maestro
USER maestro
WORKDIR /var/lib/maestro
ENTRYPOINT ["tini", "--", "maestro"]
CMD ["serve"]
