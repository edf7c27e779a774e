# docker build -t hmmhive .
# docker run --rm -u "$(id -u)" -v "$PWD:/data" hmmhive hmmhive search globins.hmm proteins.fa
ARG BASE=debian:12-slim

FROM $BASE AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++ python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/hmmhive && /opt/hmmhive/bin/pip install --no-cache-dir /source

FROM $BASE
# Nextflow needs ps. Add ncbi-blast+ for batches of BLAST searches.
ARG PACKAGES="procps"
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 ca-certificates $PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 hmmhive \
    && install -d -o hmmhive /data
COPY --from=build /opt/hmmhive /opt/hmmhive
ENV PATH=/opt/hmmhive/bin:$PATH
USER 1000
WORKDIR /data
# No ENTRYPOINT, since workflow managers run a shell in the image.
CMD ["hmmhive", "--help"]
