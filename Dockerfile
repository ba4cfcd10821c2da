# The bundle is the same for every platform, so it is built without emulation.
FROM --platform=$BUILDPLATFORM node:24-alpine AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN node tools/build.js --no-types && rm dist/core.js

FROM node:24-alpine AS node

# Node, the one library it links to, and the bundle with its SBOM: no npm, no node_modules.
FROM alpine:3
RUN apk add --no-cache libstdc++
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=build /source/dist /app
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["node", "/app/headroom.js"]
CMD ["serve"]
