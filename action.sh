#!/usr/bin/env bash
# The host side of action.yml. The coordinator (`eval-gate action direct`) runs in its own container and
# requests stages; this script starts each and returns its exit code. No container gets the engine's socket.
set -euo pipefail

action_path=$(dirname "${BASH_SOURCE[0]}")
temp_directory=$(mktemp -d "$RUNNER_TEMP/eval-gate-scratch.XXXXXXXX")
output_directory=$(realpath --canonicalize-missing "${INPUT_FOLDER:-$(mktemp -d "$RUNNER_TEMP/eval-gate.XXXXXXXX")}")
name=$(basename "$temp_directory")
mkdir -p "$output_directory"
touch "$temp_directory/outputs" "$temp_directory/summary"
cp "$GITHUB_EVENT_PATH" "$temp_directory/event.json"
echo "folder=$output_directory" >>"$GITHUB_OUTPUT"

# Project code can print to this log, where the runner would execute a command such as ::set-output.
stop_token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
echo "::stop-commands::$stop_token"

clean_up() {
    docker rm --force "$name-stage" "$name-coordinator" >/dev/null 2>&1 || true
    cat "$temp_directory/outputs" >>"$GITHUB_OUTPUT"
    cat "$temp_directory/summary" >>"$GITHUB_STEP_SUMMARY"
    rm -rf "$temp_directory"
    printf '\n::%s::\n' "$stop_token"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# The image receives the token and keys. The runner checks out the repository and ref of `uses:` into $action_path,
# so an image built from it contains exactly that code. A registry tag is mutable and gives no such guarantee.
export EVAL_GATE_IMAGE
if [[ -z ${INPUT_IMAGE:-} ]]; then
    # The image build is not reproducible, so a run records no digest for this image.
    EVAL_GATE_IMAGE=eval-gate:$(sed -n 's/^__version__ = "\(.*\)"/\1/p' "$action_path/src/gate_action/__init__.py")
    echo "Building the image from $action_path"
    image=$(docker build --quiet --tag "$EVAL_GATE_IMAGE" "$action_path") || exit 5
else
    docker image inspect "$INPUT_IMAGE" >/dev/null 2>&1 || docker pull --quiet "$INPUT_IMAGE" || exit 2
    image=$(docker image inspect --format '{{.Id}}' "$INPUT_IMAGE")
    EVAL_GATE_IMAGE=$image
fi

# Not --rm: with it, podman's Docker service reports 0 for any exit code.
run_command=(
    docker run --user="$(id -u):$(id -g)" --cap-drop=ALL --security-opt=no-new-privileges
    --read-only "--tmpfs=/tmp:rw,exec,mode=1777" --shm-size=1g --pids-limit=4096 --env=CI=true
)
coordinator_options=(
    --network=none --volume="$temp_directory:$temp_directory:rw"
    --volume="$output_directory:$output_directory:rw"
    --volume="$GITHUB_WORKSPACE:$GITHUB_WORKSPACE:ro"
    --env=GITHUB_{EVENT_NAME,REF,SHA,RUN_ID,RUN_ATTEMPT,WORKSPACE} --env=ACTIONS_ID_TOKEN_REQUEST_URL
    --env=INPUT_{PATH,GENERATED,BROWSER,POOLS,CHECK_NAME,NETWORK,JOB,SHARDS,SHARD,SIGNING_KEY}
    --env=GITHUB_EVENT_PATH="$temp_directory/event.json" --env=GITHUB_OUTPUT="$temp_directory/outputs"
    --env=GITHUB_STEP_SUMMARY="$temp_directory/summary"
)
if [[ -n ${EVAL_GATE_SIGSTORE_CONFIG:-} ]]; then
    cp "$EVAL_GATE_SIGSTORE_CONFIG" "$temp_directory/sigstore.json"
    coordinator_options+=(--env=EVAL_GATE_SIGSTORE_CONFIG="$temp_directory/sigstore.json")
fi

mkfifo "$temp_directory/request-pipe" "$temp_directory/response-pipe"
"${run_command[@]}" --interactive --name="$name-coordinator" "${coordinator_options[@]}" "$image" \
    action direct "$temp_directory" "$output_directory" "$image" \
    >"$temp_directory/request-pipe" <"$temp_directory/response-pipe" &
coordinator_pid=$!
exec 3<"$temp_directory/request-pipe" 4>"$temp_directory/response-pipe"
while read -r -u 3 _; do
    mapfile -d '' request <"$temp_directory/request"
    code=0
    # In the background, so that a cancelled job need not wait for the stage.
    ("${run_command[@]}" --name="$name-stage" "${request[@]}" 2>&1 | tee "$temp_directory/log") 3<&- 4>&- &
    wait $! || code=$?
    docker rm --force "$name-stage" >/dev/null
    echo "$code" >&4
done
exec 4>&-
code=0
wait "$coordinator_pid" || code=$?
# The coordinator exits with 2 and no output for an invalid event or input. Any other status must match its
# last output, so that a crash or a status lost by the engine is not reported as a verdict.
[[ $code == 2 || $(tail -n 1 "$temp_directory/outputs") == "exit-code=$code" ]] || code=5
exit "$code"
