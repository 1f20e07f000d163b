# A tag such as v0.1.0 publishes the four images, for amd64 and arm64, and the chart that names them.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read
  packages: write

env:
  SERVICES: watcher egress dns provisioner

jobs:
  images:
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag, the crates and the chart agree
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -qxF "version = \"$version\"" Cargo.toml
          grep -qxF "version: $version" deploy/chart/Chart.yaml
          grep -qxF "appVersion: $version" deploy/chart/Chart.yaml
      - uses: docker/login-action@v3
        with: { registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}" }
      - name: Build and push
        run: |
          for service in $SERVICES; do
            image=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/tailspan-$service:${GITHUB_REF_NAME#v}-$ARCH
            docker build -f deploy/Dockerfile --target "$service" -t "$image" \
              --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
              --label "org.opencontainers.image.revision=$GITHUB_SHA" .
            docker push "$image"
          done

  publish:
    needs: images
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: azure/setup-helm@v4
      - uses: docker/login-action@v3
        with: { registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}" }
      - name: Join the architectures
        run: |
          for service in $SERVICES; do
            image=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/tailspan-$service:${GITHUB_REF_NAME#v}
            docker buildx imagetools create -t "$image" "$image-amd64" "$image-arm64"
          done
      - name: Push the chart
        run: |
          registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}
          sed -i "s|^  registry: \"\"|  registry: $registry|" deploy/chart/values.yaml
          helm package deploy/chart
          helm push "tailspan-${GITHUB_REF_NAME#v}.tgz" "oci://$registry/charts"
