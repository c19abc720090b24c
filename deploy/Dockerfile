# Build from the repository's root:
#   docker build -f deploy/Dockerfile -t sequence:0.1.1 .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package sequence-cli \
    && install -D -s target/release/sequence /out/sequence

# The same Debian as above, with the C library and the certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/sequence /usr/local/bin/sequence
# A number, so that Kubernetes can tell that the user is not root.
USER 65532:65532
EXPOSE 7070

# Every command needs this file. With no settings it would count in a SQLite file that is lost with the container, and
# the next container would hand out the same numbers.
ENTRYPOINT ["/usr/local/bin/sequence", "--config", "/etc/sequence/sequence.properties"]
CMD ["serve", "--listen", "0.0.0.0:7070", "--token-file", "/run/secrets/sequence/token"]
