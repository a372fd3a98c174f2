name: checkout
description: Copies the Action under test to the checkout path.
inputs:
  repository: {description: Must be the repository of the workflow.}
  ref: {description: Must be the commit of the workflow.}
  persist-credentials: {description: Unused.}
  path: {description: The target directory.}
runs:
  using: composite
  steps:
    - shell: bash
      run: test "$CHECKOUT" = "$EXPECTED_CHECKOUT" && cp -r "$ACTION_UNDER_TEST" "$TARGET"
      env:
        TARGET: ${{ inputs.path }}
        CHECKOUT: ${{ inputs.repository }}@${{ inputs.ref }}
