ARG BUILD_IMAGE=golang:1.26
ARG BASE_IMAGE=gcr.io/distroless/static:nonroot

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -ldflags "-s -w -X main.version=$VERSION" -o /cotuner .
RUN mkdir /licenses && cp LICENSE /licenses/ && \
    go run ./hack/notices ${TARGETOS:+-platform $TARGETOS/$TARGETARCH} > /licenses/THIRD_PARTY_NOTICES

FROM $BASE_IMAGE
COPY --from=build /cotuner /cotuner
COPY --from=build /licenses /licenses
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/cotuner"]
