name: Publish the image

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: image-${{ github.ref }}

jobs:
  image:
    name: Build, test and publish
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    environment: release
    permissions:
      contents: read
      packages: write # the image
      id-token: write # its provenance
      attestations: write # its provenance
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - id: build
        name: Build
        run: |
          NAME="ghcr.io/${GITHUB_REPOSITORY,,}"
          echo "name=$NAME" >>"$GITHUB_OUTPUT"
          docker build --pull --tag "$NAME:${GITHUB_REF_NAME#v}" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: Check the version, and gate the example with no network
        run: |
          image="$NAME:${GITHUB_REF_NAME#v}"
          test "$(docker run --rm "$image" --version)" = "eval-gate ${GITHUB_REF_NAME#v}"
          docker run --rm --network=none --shm-size=1g "$image" demo --tiny
        env:
          NAME: ${{ steps.build.outputs.name }}
      - id: push
        name: Publish
        run: |
          image="$NAME:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$image"
          pinned=$(docker image inspect --format '{{index .RepoDigests 0}}' "$image")
          echo "digest=${pinned#*@}" >>"$GITHUB_OUTPUT"
          echo "Published \`$pinned\`" >>"$GITHUB_STEP_SUMMARY"
        env:
          NAME: ${{ steps.build.outputs.name }}
          TOKEN: ${{ github.token }}
      - uses: actions/attest-build-provenance@977bb373ede98d70efdf65b84cb5f73e068dcc2a # v3.0.0
        with:
          subject-name: ${{ steps.build.outputs.name }}
          subject-digest: ${{ steps.push.outputs.digest }}
          push-to-registry: true
