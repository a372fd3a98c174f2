name: upload-artifact
description: Stores an artifact in a local directory, and follows links as the real action does.
inputs:
  name: {description: The artifact.}
  path: {description: Its directory.}
  include-hidden-files: {description: Unused.}
  if-no-files-found: {description: Unused.}
  overwrite: {description: Unused.}
  retention-days: {description: Unused.}
runs:
  using: composite
  steps:
    - shell: bash
      run: if [ -d "$SOURCE" ]; then cp -rL "$SOURCE" "$ARTIFACTS/$NAME"; fi
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
