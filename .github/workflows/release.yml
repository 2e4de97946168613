# On a tag such as v0.2.0: archives and wheels for three systems, and the server's image.
name: Release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: write

env:
  GH_TOKEN: ${{ github.token }}

defaults:
  run:
    shell: bash

jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: The tag is the version that the program and its records name
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes

  files:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        include:
          # Linked against glibc 2.17, these start on any Linux that is still in use.
          - {os: ubuntu-latest, target: x86_64-unknown-linux-gnu, glibc: ".2.17"}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, glibc: ".2.17"}
          - {os: macos-latest, target: aarch64-apple-darwin}
          - {os: macos-latest, target: x86_64-apple-darwin}
          - {os: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    env:
      # Else the program would need Visual C++'s runtime installed.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      CARGO_PROFILE_DIST_STRIP: symbols
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.95 --profile minimal --target ${{ matrix.target }} && rustup default 1.95
      - uses: taiki-e/upload-rust-binary-action@v1
        with:
          bin: turnstone,ttt
          archive: turnstone-$target
          target: ${{ matrix.target }}${{ matrix.glibc }}
          build-tool: ${{ matrix.glibc && 'cargo-zigbuild' || 'cargo' }}
          profile: dist
          include: LICENSE
          checksum: sha256
          token: ${{ github.token }}
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          manylinux: "2014"
          args: --manifest-path python/Cargo.toml --profile dist --locked --out wheels --target-dir target/wheels
      - run: gh release upload "$GITHUB_REF_NAME" wheels/*.whl

  image:
    needs: draft
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v6
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/metadata-action@v6
        id: names
        with:
          images: ghcr.io/${{ github.repository }}
      - uses: docker/build-push-action@v7
        with:
          context: .
          push: true
          tags: ${{ steps.names.outputs.tags }}
          labels: ${{ steps.names.outputs.labels }}

  publish:
    needs: [files, image]
    runs-on: ubuntu-latest
    steps:
      - run: gh release edit "$GITHUB_REF_NAME" --draft=false --repo "$GITHUB_REPOSITORY"
