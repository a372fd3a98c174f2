# The image in which the Action runs each stage.
# With RUST=rustup, BASE contains Python and RUST_BASE rustup. With RUST=conda-forge, both contain
# micromamba. BASE is a Debian image in either case.
ARG BASE=python:3.15-slim-bookworm
ARG RUST_BASE=rust:1.96.0-slim-bookworm
ARG RUST=rustup
ARG RUST_VERSION=1.96.0

FROM ${RUST_BASE} AS toolchains
ARG RUST
ARG RUST_VERSION
RUN set -- create --quiet --yes --root-prefix /tmp/mamba --override-channels --channel conda-forge \
    && case "$RUST" in \
        rustup) rustup toolchain install "$RUST_VERSION" --profile minimal --no-self-update \
            --target wasm32-unknown-unknown ;; \
        conda-forge) micromamba "$@" --prefix /opt/python python=3.15 \
            && micromamba "$@" --prefix /opt/rust "rust=$RUST_VERSION" "rust-std-wasm32-unknown-unknown=$RUST_VERSION" \
            && rm -rf /tmp/mamba /opt/rust/share/doc ;; \
        *) echo "RUST is rustup or conda-forge" >&2; exit 2 ;; \
    esac \
    && mkdir -p /opt /usr/local/cargo /usr/local/rustup

FROM ${BASE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates chromium firefox-esr fonts-dejavu-core gcc git git-lfs libc6-dev tini \
    && rm -rf /var/lib/apt/lists/*

COPY --from=toolchains /opt /opt
COPY --from=toolchains /usr/local/cargo /usr/local/cargo
COPY --from=toolchains /usr/local/rustup /usr/local/rustup
ARG RUST_VERSION
# RUSTUP_TOOLCHAIN keeps rustup from reading a project's toolchain file, which may name a program.
ENV RUSTUP_TOOLCHAIN=${RUST_VERSION} RUSTUP_HOME=/usr/local/rustup \
    PATH=/opt/eval-gate/bin:/opt/rust/bin:/usr/local/cargo/bin:/usr/local/bin:/usr/bin:/bin:/opt/python/bin

# The dependencies are in a separate layer, which stays cached when the source changes.
COPY pyproject.toml constraints.txt /tmp/gate/
RUN python3.15 -m venv /opt/eval-gate \
    && python3 -c 'import sys, tomllib; p = tomllib.load(sys.stdin.buffer); print(*p["build-system"]["requires"], *p["project"]["dependencies"], sep="\n")' \
        < /tmp/gate/pyproject.toml > /tmp/gate/requirements.txt \
    && pip install --quiet --no-cache-dir --constraint /tmp/gate/constraints.txt --requirement /tmp/gate/requirements.txt
COPY . /tmp/gate/
RUN pip install --quiet --no-cache-dir --no-deps --no-build-isolation /tmp/gate && rm -rf /tmp/gate

# Docker's seccomp profile blocks the system calls of Chromium's sandbox, so the container is the boundary.
ENV EVAL_GATE_NO_BROWSER_SANDBOX=1 HOME=/tmp CARGO_HOME=/tmp/cargo LANG=C.UTF-8 PYTHONSAFEPATH=1
WORKDIR /tmp
USER 65534:65534
ENTRYPOINT ["/usr/bin/tini", "--", "/opt/eval-gate/bin/eval-gate"]
