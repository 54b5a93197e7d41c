# The last stage is thyrad. Those before it serve the demo profile of docker-compose.yml.

FROM debian:bookworm-slim AS demo-pacs
RUN apt-get update \
    && apt-get install --yes --no-install-recommends orthanc orthanc-dicomweb \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 999 --group 999 /var/lib/demo-pacs
COPY deploy/demo/orthanc.json deploy/demo/forward.lua /opt/demo/
USER 999:999

FROM node:22-bookworm-slim AS ohif
WORKDIR /ohif
RUN tar --extract --gzip --strip-components=2 --file "/tmp/$(npm pack --silent --pack-destination /tmp @ohif/app@3.13.2)" package/dist \
    && rm app-config.js*

FROM debian:bookworm-slim AS demo-viewer
RUN apt-get update \
    && apt-get install --yes --no-install-recommends nginx-light \
    && rm -rf /var/lib/apt/lists/*
COPY --from=ohif /ohif /opt/demo/ohif
COPY viewer/app-config.example.js /opt/demo/ohif/app-config.js
COPY deploy/demo/nginx.conf /opt/demo/
USER 999:999

# PyRadiomics is built from source, so this stage has a compiler and the image does not.
FROM python:3.12-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY core /source/core
COPY dicom_sr /source/dicom_sr
COPY plugins /source/plugins
COPY service /source/service
COPY viewer /source/viewer
RUN python -m venv /opt/thyrad \
    && /opt/thyrad/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[postgres,pyradiomics,train]'

FROM python:3.12-slim-bookworm AS thyrad
# 999 is also the user of the PostgreSQL and Redis images, which read the same private folder of secrets.
RUN groupadd --gid 999 thyrad \
    && useradd --uid 999 --gid 999 --home-dir /tmp thyrad \
    && install --directory --owner 999 --group 999 --mode 700 /var/lib/thyrad /run/thyrad
COPY --from=build /opt/thyrad /opt/thyrad
COPY deploy/generate_secrets.py deploy/demo/send_phantoms.py /opt/deploy/
ENV PATH=/opt/thyrad/bin:$PATH THYRAD_DATA_DIR=/var/lib/thyrad NUMBA_CACHE_DIR=/var/lib/thyrad/cache/numba
USER 999:999
EXPOSE 8080 11112
CMD ["thyrad", "serve"]
