FROM python:3.11-slim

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
