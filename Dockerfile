FROM rust:1.95-bookworm AS build
WORKDIR /src
# .dockerignore lists what this copies.
COPY . .
# For `statehouse --version`.
ARG STATEHOUSE_COMMIT
RUN cargo install --locked --path . --root /out

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/bin/statehouse /usr/local/bin/statehouse
# By number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV STATEHOUSE_LISTEN=0.0.0.0:8080 STATEHOUSE_LOG_FORMAT=json STATEHOUSE_REQUIRE_DATABASE=true
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["/usr/local/bin/statehouse", "health"]
ENTRYPOINT ["/usr/local/bin/statehouse"]
CMD ["serve"]
