name: download-artifact
description: Merges artifacts from a local directory.
inputs:
  name: {description: One artifact.}
  pattern: {description: Several artifacts.}
  path: {description: The target directory.}
  merge-multiple: {description: Unused.}
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir -p "$TARGET" && find "$ARTIFACTS" -maxdepth 1 -name "$PATTERN" -print0 | xargs -0 -I{} cp -r {}/. "$TARGET"
      env:
        PATTERN: ${{ inputs.name || inputs.pattern }}
        TARGET: ${{ inputs.path }}
