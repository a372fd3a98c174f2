"""The routes that the gate uses, from GitHub's OpenAPI description. Run this file to fetch them with npm."""

import hashlib
import json
import os
import re
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

PACKAGE = "@octokit/openapi@24.0.0"
PACKAGE_SHA256 = "947ca03fcac48ad091aced18dae7a94ad1a75ebcdfa5d6f82dd80b3711e37c8a"
CACHE_PATH = Path(
    os.environ.get("EVAL_GATE_GITHUB_OPENAPI")
    or Path.home() / ".cache/eval-gate/test-tools/github-openapi.json"
)
OPERATIONS = {
    *("checks/create", "checks/update", "checks/list-for-ref"),
    *("repos/create-attestation", "repos/list-attestations", "repos/get-commit"),
    *("repos/list-releases", "repos/create-release", "repos/update-release"),
    *("repos/list-release-assets", "repos/upload-release-asset"),
    *("repos/get-release-asset", "repos/delete-release-asset"),
}


@cache
def load_operations():
    assert CACHE_PATH.exists(), f"{CACHE_PATH} is missing; run `python {__file__}` to create it"
    operations = json.loads(CACHE_PATH.read_bytes())
    assert set(operations) == OPERATIONS, f"{CACHE_PATH} is out of date; run `python {__file__}` to update it"
    return operations


def match_operation(method, path):
    """Return the operation id and path parameters for `method` and `path`, or None."""
    for name, operation in sorted(load_operations().items(), key=lambda pair: -len(pair[1]["path"])):
        multi_segment = {item["name"] for item in operation["parameters"] if item.get("x-multi-segment")}
        pattern = re.sub(
            r"\{(\w+)\}",
            lambda match, multi_segment=multi_segment: (
                f"(?P<{match[1]}>{'.+' if match[1] in multi_segment else '[^/]+'})"
            ),
            operation["path"],
        )
        if operation["method"] == method and (match := re.fullmatch(pattern, path)):
            return name, match.groupdict()
    return None


def _resolve_schema(node, document):
    """Resolve `$ref` in `node` against `document`, and convert `nullable` to JSON Schema."""
    if isinstance(node, list):
        return [_resolve_schema(item, document) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return _resolve_schema(document["components"][kind][name], document)
    resolved = {key: _resolve_schema(value, document) for key, value in node.items() if key != "examples"}
    return {"anyOf": [resolved, {"type": "null"}]} if node.get("nullable") is True else resolved


def _download_operations():
    with tempfile.TemporaryDirectory() as temp_directory:
        subprocess.run(["npm", "pack", "--silent", PACKAGE], cwd=temp_directory, check=True)
        [package] = Path(temp_directory).iterdir()
        assert hashlib.sha256(package.read_bytes()).hexdigest() == PACKAGE_SHA256, f"{PACKAGE} has changed"
        with tarfile.open(package, "r|gz") as tar:
            member = next(item for item in tar if item.name == "package/generated/api.github.com.json")
            document = json.load(tar.extractfile(member))
    routes = {
        operation["operationId"]: {
            "method": method.upper(),
            "path": path,
            **_resolve_schema(operation, document),
        }
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if operation.get("operationId") in OPERATIONS
    }
    CACHE_PATH.parent.mkdir(parents=True, exist_ok=True)
    CACHE_PATH.write_text(json.dumps(routes), encoding="utf-8")


if __name__ == "__main__":
    _download_operations()
