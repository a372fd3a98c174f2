"""The command table and the text of `eval-gate --help`. It imports nothing, to keep `--help` fast."""

# Command and module name -> (the module's command function or `typer.Typer`, summary or None if hidden).
COMMANDS = {
    "demo": ("run_demo", "Evaluate the bundled example"),
    "init": ("initialize_project", "Initialize a project"),
    "doctor": ("check_environment", "Check this machine and the config"),
    "run": ("run_project", "Evaluate a project"),
    "build": ("build_project", "Build and probe a project, for `plan`"),
    "plan": ("plan_run", "Generate and seal the cases, for `run --plan`"),
    "merge": ("merge_runs", "Merge the shards of one plan and judge them"),
    "replay": ("replay_cases", "Rerun a run's cases and compare the results"),
    "review": ("review_cases", "Accept or reject a run's pending cases"),
    "sign": ("sign_directory", "Sign a run"),
    "verify": ("verify_directory", "Verify a signed run offline"),
    "promote": ("promote_candidate", "Create the release packet of a passed candidate"),
    "release": ("release_tag", "Fetch, promote and publish, in the job of a release tag"),
    "fetch": ("download_run", "Download a run from a GitHub release"),
    "publish": ("publish_run", "Publish a verdict to GitHub"),
    "report": ("write_private_report", "Write a private report that includes the holdouts"),
    "cases": ("print_cases", "Print cases for any model to answer"),
    "score": ("score_answers", "Score saved answers from any model"),
    "calibrate": ("calibrate_policy", "Fit a policy's thresholds to a measured run"),
    "bank": ("app", "Create, check and retire private packs"),
    "registry": ("app", "Inspect the registry of runs with holdouts"),
    "action": ("app", None),
}

_COMMAND_LIST = "\n".join(f"  {name:<10} {summary}" for name, (_, summary) in COMMANDS.items() if summary)
OVERVIEW = f"""\
Usage: eval-gate COMMAND [ARGS]...

  Decide whether a build of a Rust/WASM language model may be merged or released.

Options:
  --version  Print the version
  --help     Print this help, or a command's help if it follows the command

Commands:
{_COMMAND_LIST}"""
