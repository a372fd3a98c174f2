name: eval-gate
description: Decides whether a build of a Rust/WASM language model may be merged or released.
branding:
  icon: shield
  color: gray-dark

inputs:
  path:
    description: The directory of eval-gate.toml in the repository.
    default: .
  generated:
    description: Files or directories that earlier steps generated, such as a bundler's output, one per line.
  browser:
    description: chrome or firefox.
    default: chrome
  pools:
    description: The pools of a manual run; by default smoke and public_dev.
  token:
    description: Reads the repository and, if permitted, writes the check, the registry and releases.
    default: ${{ github.token }}
  holdout-key:
    description: Decrypts the private packs. A pull request never uses it.
  signing-key:
    description: The text of a cosign.key. Without it, a job that has an OIDC identity signs keyless.
  signing-password:
    description: The password of signing-key.
  check-name:
    description: The name of the check run that shows the summary.
  artifact-name:
    description: The name under which the run directory is uploaded. If empty, it is not uploaded.
    default: eval-gate-run
  image:
    description: A prebuilt image, which receives the token and keys. By default one is built from this ref's source.
  network:
    description: The Docker network of the stages that have one.
    default: bridge
  job:
    description: all, or one of build, plan, execute and attest.
    default: all
  folder:
    description: The directory for the run and for artifacts passed between jobs; by default a temporary one.
  shards:
    description: For plan, the number of execute jobs.
  shard:
    description: For execute, the shard as I/N.

outputs:
  decision:
    description: pass, fail, quarantine, needs_review or incomplete.
    value: ${{ steps.gate.outputs.decision }}
  exit-code:
    description: The exit code of the gate.
    value: ${{ steps.gate.outputs.exit-code }}
  mode:
    description: The mode derived from the event.
    value: ${{ steps.gate.outputs.mode }}
  run-id:
    description: The id of the run.
    value: ${{ steps.gate.outputs.run-id }}
  score:
    description: The overall score.
    value: ${{ steps.gate.outputs.score }}
  signed:
    description: Whether the report is signed.
    value: ${{ steps.gate.outputs.signed }}
  report-sha256:
    description: The digest of the report.
    value: ${{ steps.gate.outputs.report-sha256 }}
  run-folder:
    description: The run directory, or the release packet. Its site/ contains the evaluated files.
    value: ${{ steps.gate.outputs.run-folder }}
  report:
    description: The path of the report.
    value: ${{ steps.gate.outputs.report }}
  release-url:
    description: The release that stores the candidate or the packet.
    value: ${{ steps.gate.outputs.release-url }}
  built:
    description: From build, true if there is a build to plan.
    value: ${{ steps.gate.outputs.built }}
  shards:
    description: From plan, the numbers of the shards as JSON, for a matrix.
    value: ${{ steps.gate.outputs.shards }}

runs:
  using: composite
  steps:
    - id: gate
      name: Gate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh"
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_GENERATED: ${{ inputs.generated }}
        INPUT_BROWSER: ${{ inputs.browser }}
        INPUT_POOLS: ${{ inputs.pools }}
        INPUT_CHECK_NAME: ${{ inputs.check-name }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_NETWORK: ${{ inputs.network }}
        INPUT_JOB: ${{ inputs.job }}
        INPUT_FOLDER: ${{ inputs.folder }}
        INPUT_SHARDS: ${{ inputs.shards }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_SIGNING_KEY: ${{ inputs.signing-key }}
        COSIGN_PASSWORD: ${{ inputs.signing-password }}
        EVAL_GATE_HOLDOUT_KEY: ${{ inputs.holdout-key }}
        GITHUB_TOKEN: ${{ inputs.token }}
    - name: Upload the run
      if: ${{ always() && inputs.artifact-name != '' && steps.gate.outputs.folder != '' && (inputs.job == 'all' || inputs.job == 'attest') }}
      # A failed upload does not change the verdict.
      continue-on-error: true
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.gate.outputs.folder }}/run
        include-hidden-files: true
        if-no-files-found: ignore
        overwrite: true
