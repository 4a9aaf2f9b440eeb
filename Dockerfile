# This file is untested.

# DuckDB is linked with cgo, so the two stages must have the same C and C++ libraries.
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags=-s -o /spangraph ./cmd/spangraph && mkdir /data

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /spangraph /usr/local/bin/spangraph
COPY --from=build --chown=nonroot:nonroot /data /data
ENV SPANGRAPH_LISTEN=:8080 SPANGRAPH_LOG_FORMAT=json
EXPOSE 8080 4317 4318
ENTRYPOINT ["spangraph"]
CMD ["serve"]
