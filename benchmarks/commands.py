"""Measures the CPU time and peak memory of each command, on a typical input and on one ten times larger.

Usage: python benchmarks/commands.py [ROW...]

The time includes start-up and child processes. The peak memory is that of the largest process.
"""

import base64
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import tomli_w
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from nacl.secret import SecretBox

import tinyrustlm_example
from gate_action.formats.digests import digest_json
from gate_action.formats.registry_entries import Exposure, Sealing
from gate_action.registry.state import RegistryState
from gate_action.system.rust import find_rust
from gate_core.errors import Exit
from prompt_bank.case import FocusArea, Pool
from prompt_bank.family import Family
from prompt_bank.packs.holdout_key import KEY_VARIABLE, HoldoutKey
from prompt_bank.packs.starter import make_pack
from tinyrustlm_example.modeltools.tiny import write_tiny_model

EXAMPLE = Path(tinyrustlm_example.__file__).parent
CASE_COUNT, SITE_MEGABYTES, FAMILY_COUNT, ENTRY_COUNT = 200, 3, 20, 1000
SCALES = (1, 10)
# A child inherits its parent's peak RSS, so a small intermediate process spawns the command.
RUSAGE_SCRIPT = """
import os, sys
_, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
"""
PEAK_UNITS_PER_MEGABYTE = 1 << (20 if sys.platform == "darwin" else 10)

Arguments = tuple[str | Path, ...]
Cost = tuple[float, float]


def measure_command(
    *arguments: str | Path, allowed_exit: Exit = Exit.PASS, output: Path = Path(os.devnull)
) -> Cost:
    command = [
        sys.executable,
        "-S",
        "-c",
        RUSAGE_SCRIPT,
        Path(sys.executable).with_name("eval-gate"),
        *arguments,
    ]
    with output.open("wb") as file:
        log = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True, check=True).stderr
    code, seconds, peak = log.split()[-3:]
    if int(code) not in (Exit.PASS, allowed_exit):
        sys.exit(f"eval-gate {arguments[0]} exited with status {code}:\n{log[-3000:]}")
    return float(seconds), int(peak) / PEAK_UNITS_PER_MEGABYTE


def write_lines(path: Path, values: list[dict]) -> Path:
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_cosign_key(path: Path) -> str:
    """Write a key like `cosign generate-key-pair` with an empty password, and return the public key."""
    key, salt = ec.generate_private_key(ec.SECP256R1()), os.urandom(32)
    private_bytes = key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    encrypted = SecretBox(Scrypt(salt, SecretBox.KEY_SIZE, n=65536, r=8, p=1).derive(b"")).encrypt(
        private_bytes
    )
    members = {
        "kdf": {"name": "scrypt", "params": {"N": 65536, "r": 8, "p": 1}, "salt": salt},
        "cipher": {"name": "nacl/secretbox", "nonce": encrypted.nonce},
        "ciphertext": encrypted.ciphertext,
    }
    body = base64.b64encode(json.dumps(members, default=lambda raw: base64.b64encode(raw).decode()).encode())
    label = b"ENCRYPTED SIGSTORE PRIVATE KEY"
    path.write_bytes(b"-----BEGIN %b-----\n%b\n-----END %b-----\n" % (label, body, label))
    public = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_key().public_bytes(*public).decode()


def build_sealing(number: int) -> Sealing:
    """Build a registry event. Every tenth is a release candidate, with fingerprints of its sealed prompts."""
    digest, is_candidate = digest_json(number), number % 10 == 0
    return Sealing.model_validate(
        {name: digest for name, field in Sealing.model_fields.items() if field.is_required()}
        | {
            "run_id": str(number),
            "mode": "release_candidate" if is_candidate else "nightly",
            "browser": "chrome",
            "slot_count": 300,
            "packs": {
                "shadow": Exposure(
                    rotation_id=f"shadow-{number // 30}", families=digest, seed_commitment=digest
                )
            },
            "prompts": [
                digest_json([number, prompt])[:16] for prompt in range(CASE_COUNT if is_candidate else 0)
            ],
        }
    )


class Project:
    """The example with the tiny model. Its module reports wrong token counts, so every case needs review."""

    def __init__(self, directory: Path) -> None:
        self.path, self.key = directory / "app", directory / "cosign.key"
        shutil.copytree(EXAMPLE, self.path, ignore=shutil.ignore_patterns("*.py", "__pycache__", "target"))
        (self.path / "models").mkdir(exist_ok=True)
        write_tiny_model(self.path / "models" / "model.slm")
        source = self.path / "src" / "diagnostics.rs"
        source.write_text(source.read_text().replace(":{answer_count}", ":-{answer_count}"))
        public = write_cosign_key(self.key)
        self.trust = {"signers": [{"key": public}], "reviewers": [{"name": "reviewer", "key": public}]}

    @cached_property
    def build(self) -> Path:
        measure_command("build", self.path, "--out", out := self.path.with_name("build"))
        return out


class CommandBenchmark:
    """Each `measure_` method is a table row. Steps that later rows depend on are cached properties."""

    def __init__(self, project: Project, scale: int) -> None:
        self._project, self._scale = project, scale
        self._directory = project.path.with_name(f"times-{scale}")
        self._directory.mkdir()
        self._run, self._policy = self._directory / "run", self._directory / "eval-policy.toml"
        policy = {
            "version": "bench",
            "thresholds": {"overall": 0, "each_area": 0, "max_malformed": CASE_COUNT * scale},
            "cases": {"public_dev": dict.fromkeys(FocusArea, CASE_COUNT * scale // len(FocusArea))},
            "trust": project.trust,
        }
        self._policy.write_text(tomli_w.dumps(policy))
        self._policy_arguments: Arguments = ("--policy", self._policy)

    def measure_cases(self) -> Cost:
        return measure_command("cases", *self._policy_arguments, output=self._directory / "cases.jsonl")

    def measure_score(self) -> Cost:
        self.measure_cases()
        answers = [
            case | {"output": case["reference"]} for case in read_lines(self._directory / "cases.jsonl")
        ]
        return measure_command("score", write_lines(self._directory / "answers.jsonl", answers))

    def measure_plan(self) -> Cost:
        options = ("--mode", "manual_audit", "--out", self._directory / "public-plan")
        return measure_command("plan", self._project.build, *options, *self._policy_arguments)

    @cached_property
    def _merged(self) -> Cost:
        cases = [
            {"focus_area": "greeting_chat", "prompt": f"Hi {number}", "max_tokens": 4}
            for number in range(CASE_COUNT * self._scale)
        ]
        plan, cases_path = self._directory / "plan", write_lines(self._directory / "own.jsonl", cases)
        measure_command(
            "plan", self._project.build, "--cases", cases_path, "--out", plan, *self._policy_arguments
        )
        shards = {f"{number}/2": self._directory / f"shard-{number}" for number in (1, 2)}
        for shard, out in shards.items():
            measure_command(
                "run", "--plan", plan, "--shard", shard, "--out", out, allowed_exit=Exit.INCOMPLETE
            )
        return measure_command("merge", *shards.values(), "--out", self._run, allowed_exit=Exit.NEEDS_REVIEW)

    def measure_merge(self) -> Cost:
        return self._merged

    def measure_replay(self) -> Cost:
        self.measure_merge()
        return measure_command("replay", self._run, "--out", self._directory / "replay")

    def measure_report(self) -> Cost:
        self.measure_merge()
        return measure_command("report", self._run, "--private", self._directory / "private.html")

    @cached_property
    def _reviewed(self) -> Cost:
        self.measure_merge()
        measure_command("review", self._run, "--list", output=(list_path := self._directory / "open.jsonl"))
        decisions = [{"case_id": case["case_id"], "decision": "accept"} for case in read_lines(list_path)]
        return measure_command(
            "review", self._run, "--decisions", write_lines(list_path, decisions), "--key", self._project.key
        )

    def measure_review(self) -> Cost:
        return self._reviewed

    @cached_property
    def _signed(self) -> Cost:
        self.measure_review()
        return measure_command("sign", self._run, "--key", self._project.key)

    def measure_sign(self) -> Cost:
        return self._signed

    def measure_verify(self) -> Cost:
        self.measure_sign()
        return measure_command("verify", self._run, *self._policy_arguments)

    def measure_scan(self) -> Cost:
        """Measure `run`, as the scan has no command. The page gets equal parts of script, binary data and base64."""
        web, size = self._project.path / "web", SITE_MEGABYTES * self._scale * 10**6 // 3
        random_bytes, script = random.Random(0).randbytes(size), (web / "runtime.js").read_bytes()
        parts = {
            "a.js": script * (size // len(script) + 1),
            "a.bin": random_bytes,
            "a.txt": base64.b64encode(random_bytes),
        }
        assert self._project.build, "the module must be built before the measurement"
        for name, content in parts.items():
            (web / name).write_bytes(content[:size])
        return measure_command(
            "run", self._project.path, "--out", self._directory / "scanned", allowed_exit=Exit.NEEDS_REVIEW
        )

    def measure_bank(self) -> Cost:
        key, pack = HoldoutKey.generate(), None
        key.save(key_file := self._directory / "holdout.key")
        os.environ[KEY_VARIABLE] = str(key_file)
        (self._directory / "eval-packs").mkdir()
        for pool in (Pool.SHADOW, Pool.SEALED):
            pack = make_pack(pool, sibling=pack)
            copies = (
                Family(family.text.replace(family.id, f"{family.id}-{number}", 1), family.source)
                for family in pack.families
                for number in range(self._scale)
            )
            (self._directory / "eval-packs" / f"{pool}.age").write_bytes(
                pack.replace_families(copies).encrypt(key)
            )
        # A random family may fail the check, which does the same work either way.
        return measure_command("bank", "check", self._directory, allowed_exit=Exit.FAIL)

    def measure_registry(self) -> Cost:
        """Measure a registry in a git remote, fetched into an empty cache."""
        state, remote, policy = (
            RegistryState(),
            self._directory / "registry.git",
            self._directory / "registry.toml",
        )
        lines = (
            state.add_event(build_sealing(number), datetime.now(UTC))
            for number in range(ENTRY_COUNT * self._scale)
        )
        commit = b"commit refs/heads/eval-registry\ncommitter a <a@invalid> 0 +0000\ndata 0\n"
        stream = b"".join(
            commit + b"M 100644 inline entry.json\ndata %d\n%b\n" % (len(line), line) for line in lines
        )
        subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
        subprocess.run(["git", "-C", remote, "fast-import", "--quiet"], input=stream, check=True)
        policy.write_text(tomli_w.dumps({"registry": {"remote": str(remote)}}))
        return measure_command("registry", "check", "--policy", policy)


ROWS: dict[Callable[[CommandBenchmark], Cost], tuple[str, str]] = {
    CommandBenchmark.measure_cases: ("cases", f"{CASE_COUNT} public cases"),
    CommandBenchmark.measure_score: ("score", f"{CASE_COUNT} reference answers"),
    CommandBenchmark.measure_plan: ("plan", f"{CASE_COUNT} public cases"),
    CommandBenchmark.measure_merge: ("merge", f"{CASE_COUNT} short cases in two shards"),
    CommandBenchmark.measure_replay: ("replay", "that run"),
    CommandBenchmark.measure_report: ("report --private", "that run"),
    CommandBenchmark.measure_review: ("review --decisions", "that run, each case decided"),
    CommandBenchmark.measure_sign: ("sign", "that run, reviewed"),
    CommandBenchmark.measure_verify: ("verify", "that run, signed"),
    CommandBenchmark.measure_scan: ("run", f"a pull request with {SITE_MEGABYTES} MB of page files to scan"),
    CommandBenchmark.measure_bank: ("bank check", f"two packs of {FAMILY_COUNT} families"),
    CommandBenchmark.measure_registry: ("registry check", f"{ENTRY_COUNT:,} entries in git"),
}


def main(names: list[str]) -> None:
    rows = [row for row in ROWS if not names or row.__name__.removeprefix("measure_") in names]
    if len(rows) < len({*names}):
        sys.exit(
            f"unknown row; expected one of {', '.join(row.__name__.removeprefix('measure_') for row in ROWS)}"
        )
    with tempfile.TemporaryDirectory() as directory:
        os.environ["PATH"] = find_rust().path_variable  # The toolchain may be in the default cache.
        os.environ |= {"EVAL_GATE_CACHE": str(Path(directory, "cache")), "COSIGN_PASSWORD": ""}
        project = Project(Path(directory))
        benchmarks = [CommandBenchmark(project, scale) for scale in SCALES]
        print("| Command | Usual input | CPU s | at 10x | Ratio | Peak MB | at 10x | Ratio |")
        print("|---|---|--:|--:|--:|--:|--:|--:|")
        for row in rows:
            (seconds, peak), (scaled_seconds, scaled_peak) = map(row, benchmarks)
            print(
                "| `{}` | {} |".format(*ROWS[row]),
                f"{seconds:.2f} | {scaled_seconds:.2f} | {scaled_seconds / seconds:.1f} |",
                f"{peak:.0f} | {scaled_peak:.0f} | {scaled_peak / peak:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
