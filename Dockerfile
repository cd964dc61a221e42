# numba keeps compiled code by processor model. With the model named here, the code that the build compiles
# serves on any host: x86-64-v3 is AVX2, which polars needs in any case.
FROM python:3.11-slim AS base-amd64
ENV NUMBA_CPU_NAME=x86-64-v3

FROM python:3.11-slim AS base-arm64
ENV NUMBA_CPU_NAME=generic

FROM base-${TARGETARCH}
# Unset, it would be the host's features.
ENV NUMBA_CPU_FEATURES=""

WORKDIR /build
COPY pyproject.toml constraints.txt README.md ./
COPY migrations migrations
COPY service service
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --create-home --uid 10001 ordinate

USER ordinate
WORKDIR /home/ordinate
# The install is read-only to this user, so compiled code is kept here.
ENV NUMBA_CACHE_DIR=/home/ordinate/.cache/numba
RUN ordinate warm

EXPOSE 8000
ENTRYPOINT ["ordinate"]
CMD ["serve", "--host", "0.0.0.0"]
