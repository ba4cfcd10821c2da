name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
      # For cosign's keyless signatures and npm's trusted publishing.
      id-token: write
    env:
      IMAGE: ${{ vars.REGISTRY }}/${{ vars.REGISTRY_PATH }}/headroom
      CHARTS: ${{ vars.REGISTRY }}/${{ vars.REGISTRY_PATH }}/charts
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
      - uses: sigstore/cosign-installer@v4.0.0
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ vars.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_TOKEN || github.token }}

      - name: Build, and check the tag before anything is published
        run: |
          # npm's provenance needs the package to name its repository.
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm ci
          npm run pack-release -- --tag "$GITHUB_REF_NAME" --image "$IMAGE" --homepage unused --out "$RUNNER_TEMP/trial"
          echo "VERSION=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"

      - id: image
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ env.IMAGE }}:${{ env.VERSION }}

      - name: Sign the image, and pack the rest
        env:
          DIGEST: ${{ steps.image.outputs.digest }}
        run: |
          npm run pack-release -- --tag "$GITHUB_REF_NAME" --image "$IMAGE" --digest "$DIGEST" \
            --homepage "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          cosign sign --yes "$IMAGE@$DIGEST"
          cosign attest --yes --type cyclonedx --predicate release/sbom.cdx.json "$IMAGE@$DIGEST"
          cosign sign-blob --yes --bundle release/SHA256SUMS.sigstore.json release/SHA256SUMS

      - name: Publish and sign the chart
        shell: bash
        run: |
          helm push "release/headroom-$VERSION.tgz" "oci://$CHARTS" 2>&1 | tee "$RUNNER_TEMP/pushed"
          cosign sign --yes "$CHARTS/headroom@$(awk '/^Digest:/ { print $2 }' "$RUNNER_TEMP/pushed")"

      - name: Publish the npm package
        run: npm publish "./release/kube-headroom-$VERSION.tgz" --provenance --access public

      - name: Publish the files, the krew archive among them
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk '/^## / { section++; next } section == 1' CHANGELOG.md |
            gh release create "$GITHUB_REF_NAME" release/* --verify-tag --notes-file -
