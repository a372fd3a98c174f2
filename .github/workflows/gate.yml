# The reusable workflow. A pull request runs in one job with no secrets. Any other event runs in four,
# so that project code and a signing identity never share a runner.
name: Gate

on:
  workflow_call:
    inputs:
      path:
        description: The directory of eval-gate.toml in the repository.
        type: string
        default: .
      environment:
        description: The protected environment that holds the secrets.
        type: string
        default: eval-gate
      shards:
        description: The number of execute jobs.
        type: number
        default: 1
      browser:
        description: chrome or firefox.
        type: string
        default: chrome
      pools:
        description: The pools of a manual run; by default smoke and public_dev.
        type: string
        default: ""
      image:
        description: A prebuilt image, which receives the token and keys. By default one is built from this ref's source.
        type: string
        default: ""
      network:
        description: The Docker network of the stages that have one.
        type: string
        default: bridge
      runs-on:
        description: A Linux runner with Docker.
        type: string
        default: ubuntu-24.04
    # The caller names each secret that it uses, and the environment provides the value.
    secrets:
      EVAL_GATE_HOLDOUT_KEY:
        description: Decrypts the private packs.
        required: false
      COSIGN_KEY:
        description: The text of a cosign.key. Without it, a public repository signs keyless.
        required: false
      COSIGN_PASSWORD:
        description: The password of COSIGN_KEY.
        required: false
    outputs:
      decision:
        description: pass, fail, quarantine, needs_review or incomplete.
        value: ${{ jobs.pull-request.outputs.decision || jobs.attest.outputs.decision || 'incomplete' }}

permissions: {}

# Each job checks out this workflow's own commit, to use the Action that belongs to it.
# actionlint does not support these two properties of `job` yet, so they are read through JSON.
jobs:
  pull-request:
    name: Pull request
    if: ${{ github.event_name == 'pull_request' || github.event_name == 'merge_group' }}
    runs-on: ${{ inputs.runs-on }}
    permissions:
      contents: read
      checks: write # the summary's check run
      id-token: write # keyless signing
      attestations: write # the signed statements
    outputs:
      decision: ${{ steps.gate.outputs.decision }}
    steps:
      # With empty values, the checkout would fetch the caller's repository, and its code would run as the Action.
      - &require-own-commit
        name: Require this workflow's repository and commit
        run: |
          if [[ -z $WORKFLOW_REPOSITORY || -z $WORKFLOW_SHA ]]; then
            echo "::error::This runner does not set job.workflow_repository and job.workflow_sha; use the Action directly."
            exit 2
          fi
        shell: bash
        env:
          WORKFLOW_REPOSITORY: ${{ fromJSON(toJSON(job)).workflow_repository }}
          WORKFLOW_SHA: ${{ fromJSON(toJSON(job)).workflow_sha }}
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha }}
          path: .eval-gate
          persist-credentials: false
      - id: gate
        uses: ./.eval-gate
        with:
          path: ${{ inputs.path }}
          browser: ${{ inputs.browser }}
          image: ${{ inputs.image }}
          network: ${{ inputs.network }}

  build:
    name: Build
    if: ${{ !(github.event_name == 'pull_request' || github.event_name == 'merge_group') }}
    runs-on: ${{ inputs.runs-on }}
    permissions:
      contents: read
    outputs:
      built: ${{ steps.gate.outputs.built }}
    steps:
      - *require-own-commit
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha }}
          path: .eval-gate
          persist-credentials: false
      - id: gate
        uses: ./.eval-gate
        with:
          job: build
          folder: ${{ runner.temp }}/eval-gate
          path: ${{ inputs.path }}
          browser: ${{ inputs.browser }}
          image: ${{ inputs.image }}
          network: ${{ inputs.network }}
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        if: ${{ steps.gate.outputs.built }}
        with:
          name: eval-gate-build
          path: ${{ runner.temp }}/eval-gate/build
          include-hidden-files: true
          overwrite: true
          retention-days: 7

  plan:
    name: Plan
    needs: build
    if: ${{ needs.build.outputs.built }}
    runs-on: ${{ inputs.runs-on }}
    environment: ${{ inputs.environment }}
    permissions:
      contents: write # the registry
      id-token: write # keyless signing
    outputs:
      shards: ${{ steps.gate.outputs.shards }}
    steps:
      - *require-own-commit
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha }}
          path: .eval-gate
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: eval-gate-build
          path: ${{ runner.temp }}/eval-gate/build
      - id: gate
        uses: ./.eval-gate
        with:
          job: plan
          folder: ${{ runner.temp }}/eval-gate
          path: ${{ inputs.path }}
          browser: ${{ inputs.browser }}
          image: ${{ inputs.image }}
          network: ${{ inputs.network }}
          shards: ${{ inputs.shards }}
          pools: ${{ inputs.pools }}
          holdout-key: ${{ secrets.EVAL_GATE_HOLDOUT_KEY }}
          signing-key: ${{ secrets.COSIGN_KEY }}
          signing-password: ${{ secrets.COSIGN_PASSWORD }}
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: eval-gate-plan
          path: ${{ runner.temp }}/eval-gate/plan
          include-hidden-files: true
          overwrite: true
          retention-days: 7

  execute:
    name: Execute
    needs: plan
    runs-on: ${{ inputs.runs-on }}
    environment: ${{ inputs.environment }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.result == 'success' && needs.plan.outputs.shards || '[1]') }}
    steps:
      - *require-own-commit
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha }}
          path: .eval-gate
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: eval-gate-plan
          path: ${{ runner.temp }}/eval-gate/plan
      # The evidence of an earlier attempt, if there was one.
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          pattern: eval-gate-shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/eval-gate/shards
          merge-multiple: true
      - id: gate
        uses: ./.eval-gate
        with:
          job: execute
          folder: ${{ runner.temp }}/eval-gate
          path: ${{ inputs.path }}
          browser: ${{ inputs.browser }}
          image: ${{ inputs.image }}
          network: ${{ inputs.network }}
          shard: ${{ matrix.shard }}/${{ inputs.shards }}
          pools: ${{ inputs.pools }}
          holdout-key: ${{ secrets.EVAL_GATE_HOLDOUT_KEY }}
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        if: ${{ always() }}
        with:
          name: eval-gate-shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/eval-gate/shards
          include-hidden-files: true
          overwrite: true
          retention-days: 7

  attest:
    name: Attest
    needs: [build, plan, execute]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ${{ inputs.runs-on }}
    environment: ${{ inputs.environment }}
    permissions:
      contents: write # the registry and releases
      checks: write # the summary's check run
      id-token: write # keyless signing
      attestations: write # the signed statements
    outputs:
      decision: ${{ steps.gate.outputs.decision }}
    steps:
      - *require-own-commit
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha }}
          path: .eval-gate
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        if: ${{ needs.plan.result == 'success' }}
        with:
          name: eval-gate-plan
          path: ${{ runner.temp }}/eval-gate/plan
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        if: ${{ needs.plan.result == 'success' }}
        with:
          pattern: eval-gate-shard-*
          path: ${{ runner.temp }}/eval-gate/shards
          merge-multiple: true
      - id: gate
        uses: ./.eval-gate
        with:
          job: attest
          folder: ${{ runner.temp }}/eval-gate
          path: ${{ inputs.path }}
          browser: ${{ inputs.browser }}
          image: ${{ inputs.image }}
          network: ${{ inputs.network }}
          pools: ${{ inputs.pools }}
          holdout-key: ${{ secrets.EVAL_GATE_HOLDOUT_KEY }}
          signing-key: ${{ secrets.COSIGN_KEY }}
          signing-password: ${{ secrets.COSIGN_PASSWORD }}

  # The check to require. GitHub counts a skipped job as passed, so this one always runs.
  verdict:
    name: Verdict
    needs: [pull-request, attest]
    if: ${{ always() }}
    runs-on: ${{ inputs.runs-on }}
    steps:
      - name: Pass only on a pass
        run: test "$PULL_REQUEST" = "success pass" || test "$ATTEST" = "success pass"
        env:
          PULL_REQUEST: ${{ needs.pull-request.result }} ${{ needs.pull-request.outputs.decision }}
          ATTEST: ${{ needs.attest.result }} ${{ needs.attest.outputs.decision }}
