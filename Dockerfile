ARG GO_IMAGE=golang:1.26

FROM ${GO_IMAGE} AS build
ARG GOPROXY
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# nomsgpack leaves out a codec of gin's that hongbao never uses, and that is slow to compile.
RUN CGO_ENABLED=0 go build -tags nomsgpack -trimpath -ldflags='-s -w' -o /out/hongbao ./cmd/hongbao

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/hongbao /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/hongbao"]
