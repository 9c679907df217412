# From the repository's root: docker build -f deploy/Dockerfile -t hookgate .
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY requirements.txt .
RUN python -m venv /opt/hookgate && /opt/hookgate/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/hookgate/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
# For `hookgate backup`. Its pg_dump reads servers up to version 15; Debian decides the patch level.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/hookgate hookgate \
    && install -d -m 700 -o hookgate -g hookgate /var/lib/hookgate
COPY --from=build /opt/hookgate /opt/hookgate
ENV PATH=/opt/hookgate/bin:$PATH HOOKGATE_DATA_DIR=/var/lib/hookgate
USER 10001:10001
VOLUME /var/lib/hookgate
EXPOSE 8000
ENTRYPOINT ["hookgate"]
CMD ["serve", "--host", "0.0.0.0"]
