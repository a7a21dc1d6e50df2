# A pool's worker. Add what your projects need, such as a compiler, in an image that starts FROM this one.
FROM node:22-bookworm-slim AS build
WORKDIR /opt/dogged
COPY package.json package-lock.json .npmrc tsconfig.json ./
COPY scripts scripts
COPY src src
COPY examples examples
COPY deploy deploy
RUN npm ci --ignore-scripts --no-audit --no-fund
RUN npm run build
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git openssh-client python3 python3-venv \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /run/homes \
  && ln -s /opt/dogged/dist/cli/main.js /usr/local/bin/dogged
COPY --from=build /opt/dogged /opt/dogged
USER node
# Under /run, all of which the sandbox hides, so that no command sees another replica's home.
ENV DOGGED_HOMES=/run/homes
VOLUME /run/homes
HEALTHCHECK --interval=10s --timeout=15s --start-period=30s CMD ["curl", "-fs", "--noproxy", "*", "http://127.0.0.1:9465/healthz"]
ENTRYPOINT ["/opt/dogged/deploy/worker.sh", "--health", "9465"]
CMD ["--pool", "default"]
