FROM python:3.11-slim-bookworm AS build
# Extras to install, such as [s3,dask].
ARG EXTRAS=""
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY models models
COPY service service
RUN python -m venv /opt/oddsmith \
    && /opt/oddsmith/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS}"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home oddsmith && install -d -o oddsmith -g oddsmith /data
COPY --from=build /opt/oddsmith /opt/oddsmith
ENV PATH="/opt/oddsmith/bin:$PATH" ODDSMITH_HOST=0.0.0.0 ODDSMITH_PORT=8000 ODDSMITH_REGISTRY=/data/registry
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['ODDSMITH_PORT']); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["oddsmith", "serve"]
