# The image that deploy/davit-serve.yaml runs: docker build -t localhost/davit:dev .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /davit ./cmd/davit

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /davit /davit
USER 65532:65532
ENTRYPOINT ["/davit"]
CMD ["serve"]
