# The compiler runs on the builder's own platform and cross-compiles, so no emulator is needed.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
ARG TARGETOS
ARG TARGETARCH
ENV GOFLAGS=-trimpath
RUN CGO_ENABLED=0 GOOS=${TARGETOS} GOARCH=${TARGETARCH} go build -ldflags "-s -w -X main.version=${VERSION}" -o /out/spokewatch ./cmd/spokewatch

FROM scratch
# For spokes whose API server has a publicly trusted certificate, and no CA in their kubeconfig.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY LICENSE /licenses/
COPY --from=build /out/spokewatch /spokewatch
USER 65532:65532
ENTRYPOINT ["/spokewatch"]
