# One image for each service. From the repository's root:
#   docker build -f deploy/Dockerfile --target watcher -t tailspan-watcher:0.1.0 .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked \
      -p tailspan-watcher -p tailspan-egress -p tailspan-dns -p tailspan-provisioner -p tailspan-cli \
 && mkdir /out \
 && cp target/release/tailspan-watcher target/release/tailspan-egress \
       target/release/tailspan-dns target/release/tailspan-provisioner target/release/tailspan /out

# The C library and public CA certificates, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot AS base
USER 65532:65532

FROM base AS watcher
COPY --from=build /out/tailspan-watcher /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/tailspan-watcher"]

FROM base AS egress
COPY --from=build /out/tailspan-egress /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/tailspan-egress"]

FROM base AS dns
COPY --from=build /out/tailspan-dns /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/tailspan-dns"]

FROM base AS provisioner
# The chart's hooks run the command.
COPY --from=build /out/tailspan-provisioner /out/tailspan /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/tailspan-provisioner"]
