"""A fake `docker` that runs a stage as a local process and logs its options.

The stage receives only the variables that the options name. tests/action tests a real engine.
"""

import json
import os
import sys
from pathlib import Path

IMAGE_VARIABLES = ("PATH", "PYTHONPATH", "PYTHONSAFEPATH", "RUSTUP_HOME", "EVAL_GATE_NO_BROWSER_SANDBOX")
BUILT_IMAGE, PULLED_IMAGE = "sha256:" + "b" * 64, "sha256:" + "0" * 64


def run_container(argv):
    image_index = next(index for index, argument in enumerate(argv) if not argument.startswith("--"))
    options, arguments = (
        [argument.partition("=")[::2] for argument in argv[:image_index]],
        argv[image_index + 1 :],
    )
    volumes = [value.split(":") for name, value in options if name == "--volume"]
    variables = {}
    for name, is_set, value in (value.partition("=") for name, value in options if name == "--env"):
        if is_set or name in os.environ:
            variables[name] = value if is_set else os.environ[name]
    with Path(os.environ["DOCKER_LOG"]).open("a") as log:
        entry = {"arguments": arguments, "options": dict(options), "volumes": volumes, "variables": variables}
        log.write(json.dumps(entry | {"image": argv[image_index]}) + "\n")

    def map_to_host(argument):
        host_paths = (
            source + argument.removeprefix(mount_point)
            for source, mount_point, _ in volumes
            if Path(argument).is_relative_to(mount_point)
        )
        return next(host_paths, argument)

    home = Path(os.environ["RUNNER_TEMP"], f"home-{os.getpid()}")
    home.mkdir()
    os.chdir(home)
    env = {name: os.environ[name] for name in IMAGE_VARIABLES if name in os.environ} | {"HOME": str(home)}
    env |= {name: map_to_host(value) for name, value in variables.items()}
    if browser := os.environ.get("BROWSER_OF_THE_SECOND_BUILD"):
        entries = map(json.loads, Path(os.environ["DOCKER_LOG"]).read_text().splitlines())
        if arguments[0] == "build" and sum(entry["arguments"][0] == "build" for entry in entries) == 2:
            env["EVAL_GATE_CHROME"] = browser
    if (name := os.environ.get("BASELINE_FILE_TO_CORRUPT")) and "--baseline" in arguments:
        Path(arguments[arguments.index("--baseline") + 1], name).write_text("corrupt\n")
    os.execve(sys.executable, [sys.executable, "-m", "gate_action", *map(map_to_host, arguments)], env)  # noqa: S606


if __name__ == "__main__":
    command = sys.argv[1]
    if command not in ("run", "rm"):
        with Path(os.environ["DOCKER_LOG"]).with_name("image.log").open("a") as image_log:
            image_log.write(json.dumps(sys.argv[1:]) + "\n")
    if command == os.environ.get("FAILING_DOCKER_COMMAND"):
        sys.exit(1)
    if command == "run":
        run_container(sys.argv[2:])
    sys.stdout.write(f"{BUILT_IMAGE if command == 'build' else PULLED_IMAGE}\n")
