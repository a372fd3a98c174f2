"""A GitHub on loopback: API, upload host and download storage for one repository.

Requests and responses are validated against GitHub's OpenAPI description and further documented rules.
Each violation is appended to `validation_errors`, which must be empty at exit.
"""

import base64
import hashlib
import itertools
import json
import re
import secrets
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from jsonschema import Draft4Validator

from tests.gate_action.github.api import openapi

REPOSITORY = "tinyrustlm/app"
HEAD, MERGE = "a" * 40, "b" * 40


@dataclass
class Request:
    host: str
    method: str
    path: str
    query: dict
    headers: object
    body: bytes
    operation: str = ""

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    status: int | None
    """None drops the connection."""
    body: object = None
    headers: dict = field(default_factory=dict)


class HttpError(Exception):
    def __init__(self, status, message, code=None):
        self.response = Response(status, {"message": message, "errors": [{"code": code}] if code else []})


def list_schema_errors(value, schema, *, check_required=True):
    """Also report unknown keys, which the description allows and GitHub silently ignores."""
    errors = Draft4Validator(schema).iter_errors(value)
    yield from (error.message[:200] for error in errors if check_required or error.validator != "required")
    if isinstance(value, dict) and schema.get("properties"):
        for key, member in value.items():
            if key not in schema["properties"]:
                yield f"unknown key {key}"
            elif isinstance(member, dict):
                yield from list_schema_errors(
                    member, schema["properties"][key], check_required=check_required
                )


class GitHub:
    def __init__(self):
        self.token = f"ghs_{secrets.token_hex(18)}"
        self.urls = {}
        self.read_only = self.immutable_releases = False
        self.accepts_attestations = True
        self.page_size = 100
        self.tags, self.contents = {}, {}
        self.check_runs, self.attestations, self.releases = [], [], []
        self.requests, self.validation_errors = [], []
        self._injected_errors = {}
        self._ids = itertools.count(1)

    @property
    def api_url(self):
        return self.urls["api"]

    def create_job_environment(
        self, directory, *, event="pull_request", ref="refs/pull/7/merge", sha=MERGE, payload=None
    ):
        """Return the environment of a job whose event, summary and output files are in `directory`."""
        directory.mkdir(parents=True, exist_ok=True)
        pull_request = {"pull_request": {"head": {"sha": HEAD}}} if event.startswith("pull_request") else {}
        (directory / "event.json").write_text(json.dumps(payload or pull_request), encoding="utf-8")
        if ref.startswith("refs/tags/"):
            self.tags[ref.removeprefix("refs/tags/")] = sha
        return {
            "GITHUB_API_URL": self.api_url,
            "GITHUB_SERVER_URL": self.api_url,
            "GITHUB_TOKEN": self.token,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(directory / "event.json"),
            "GITHUB_REF": ref,
            "GITHUB_SHA": sha,
            "GITHUB_RUN_ID": str(next(self._ids)),
            "GITHUB_JOB": "gate",
            "GITHUB_STEP_SUMMARY": str(directory / "step-summary.md"),
            "GITHUB_OUTPUT": str(directory / "step-output"),
        }

    def inject_error(
        self,
        operation,
        status,
        *,
        message="Injected error",
        code=None,
        headers=None,
        times=1,
        after_effect=False,
    ):
        """Return `status` for the next `times` requests; with `after_effect`, apply each request first."""
        body = {"message": message} | ({"errors": [{"code": code}]} if code else {})
        injected = (Response(status, body, headers or {}), after_effect)
        self._injected_errors.setdefault(operation, []).extend([injected] * times)

    def list_requests(self, operation):
        return [request for request in self.requests if request.operation == operation]

    def add_release(self, tag, *, draft=False, prerelease=False, body=None):
        release_id = next(self._ids)
        self.releases.append(
            {
                "id": release_id,
                "tag_name": tag,
                "html_url": f"{self.api_url}/{REPOSITORY}/releases/tag/{tag}",
                "upload_url": f"{self.urls['uploads']}/repos/{REPOSITORY}/releases/{release_id}/assets{{?name,label}}",
                "body": body,
                "draft": draft,
                "prerelease": prerelease,
                "immutable": self.immutable_releases and not draft,
                "assets": [],
            }
        )
        return self.releases[-1]

    def add_asset(self, release, name, content, *, label=None, state="uploaded"):
        asset = {"id": next(self._ids), "name": name, "label": label, "state": state}
        release["assets"].append(asset)
        return self.set_asset_content(asset, content)

    def set_asset_content(self, asset, content):
        self.contents[asset["id"]] = content
        asset.update(size=len(content), digest=f"sha256:{hashlib.sha256(content).hexdigest()}")
        return asset

    def handle_request(self, request):
        self.requests.append(request)
        try:
            values = self._validate_request(request)
            injected, after_effect = (self._injected_errors.get(request.operation) or [(None, True)]).pop(0)
            if not after_effect:
                if request.operation == "repos/upload-release-asset" and injected.status == 502:
                    self.add_asset(
                        self._get_release(values["release_id"]), request.query["name"], b"", state="starter"
                    )
                return injected
            response = getattr(self, "_handle_" + re.sub(r"\W", "_", request.operation))(request, **values)
            self._validate_response(request, response)
        except HttpError as error:
            return error.response
        return injected or response

    def _require(self, condition, message):
        if not condition:
            self.validation_errors.append(message)
            raise HttpError(422, message)

    def _validate_request(self, request):
        if request.host == "storage":
            self._require(
                self.token not in f"{request.headers}{request.query}", "the token reached the storage"
            )
            request.operation = "download"
            return {}
        matches = openapi.match_operation(request.method, request.path)
        self._require(matches, f"no route {request.method} {request.path}")
        request.operation, values = matches
        operation = openapi.load_operations()[request.operation]
        self._require((request.host == "uploads") == ("servers" in operation), "the wrong host")
        self._require("eval-gate" in request.headers["User-Agent"], "User-Agent lacks eval-gate")
        self._require(request.headers["X-GitHub-Api-Version"], "no API version")
        self._check_parameters(operation, {**request.query, **values})
        for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
            self._require(request.headers["Content-Type"] == media_type, "the wrong Content-Type")
            self._require(request.headers["Content-Length"], "no Content-Length")
            if media_type == "application/json":
                schema_errors = list(list_schema_errors(request.json, content["schema"]))
                self._require(not schema_errors, f"{request.operation}: {schema_errors}")
        if request.headers["Authorization"] != f"Bearer {self.token}":
            raise HttpError(401, "Bad credentials")
        if f"{values.pop('owner')}/{values.pop('repo')}" != REPOSITORY:
            raise HttpError(404, "Not Found")
        if self.read_only and request.method != "GET":
            raise HttpError(403, "Resource not accessible by integration")
        return values

    def _check_parameters(self, operation, parameters):
        declared = {item["name"]: item for item in operation["parameters"]}
        required = {name for name, item in declared.items() if item.get("required")}
        self._require(required <= set(parameters) <= set(declared), f"parameters {sorted(parameters)}")
        for name, text in parameters.items():
            schema = declared[name]["schema"]
            value = int(text) if schema.get("type") == "integer" and text.isdecimal() else text
            self._require(not list(list_schema_errors(value, schema)), f"parameter {name}={text}")

    def _validate_response(self, request, response):
        """Validate `response`, which may omit required fields but must not have unknown ones."""
        if isinstance(response.body, dict | list):
            specification = openapi.load_operations()[request.operation]["responses"][str(response.status)]
            schema_errors = list_schema_errors(
                response.body, specification["content"]["application/json"]["schema"], check_required=False
            )
            # The upload documentation lists the state `starter`; the OpenAPI description does not.
            self.validation_errors += (
                f"invalid response: {item}" for item in schema_errors if "'starter'" not in item
            )

    def _paginate(self, request, items, key=None, **extra_fields):
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        page = int(request.query.get("page", 1))
        next_url = f"{self.api_url}{request.path}?{urlencode({**request.query, 'page': page + 1})}"
        headers = {"Link": f'<{next_url}>; rel="next"'} if len(items) > page * size else {}
        items = items[(page - 1) * size : page * size]
        return Response(200, {key: items, **extra_fields} if key else items, headers)

    def _check_fields(self, fields):
        self._require(fields.get("status") != "completed" or "conclusion" in fields, "no conclusion")
        self._require(len(fields["output"]["summary"].encode()) <= 65_535, "a summary over 65,535 bytes")
        return fields

    def _handle_checks_create(self, request):
        self.check_runs.append(
            {"id": next(self._ids), "external_id": None, **self._check_fields(request.json)}
        )
        return Response(201, self.check_runs[-1])

    def _handle_checks_update(self, request, check_run_id):
        [run] = (run for run in self.check_runs if run["id"] == int(check_run_id))
        run.update(self._check_fields(request.json))
        return Response(200, run)

    def _handle_checks_list_for_ref(self, request, ref):
        name = request.query.get("check_name")
        runs = [run for run in self.check_runs if run["head_sha"] == ref and name in (None, run["name"])]
        runs = runs if request.query.get("filter") == "all" else runs[-1:]
        return self._paginate(request, runs, "check_runs", total_count=len(runs))

    def _handle_repos_create_attestation(self, request):
        if not self.accepts_attestations:
            raise HttpError(403, "Feature not available for this repository")
        bundle = request.json["bundle"]
        self._require("certificate" in bundle["verificationMaterial"], "an attestation with no certificate")
        digests, statement = self._parse_attestation(bundle)
        self._require(len(set(digests)) == len(digests), "duplicate subjects")
        if statement["predicateType"] == "https://slsa.dev/provenance/v1":
            build_type = statement["predicate"]["buildDefinition"]["buildType"]
            self._require(
                build_type == "https://actions.github.io/buildtypes/workflow/v1", "a custom buildType"
            )
        self.attestations.append(bundle)
        return Response(201, {"id": next(self._ids)})

    def _parse_attestation(self, bundle):
        statement = json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"]))
        return [f"sha256:{subject['digest']['sha256']}" for subject in statement["subject"]], statement

    def _handle_repos_list_attestations(self, _, subject_digest):
        matches = [
            {"bundle": item}
            for item in self.attestations
            if subject_digest in self._parse_attestation(item)[0]
        ]
        if not matches:
            raise HttpError(404, "Not Found")
        return Response(200, {"attestations": matches})

    def _handle_repos_get_commit(self, request, ref):
        self._require(
            request.headers["Accept"] == "application/vnd.github.sha",
            "Accept must be application/vnd.github.sha",
        )
        if (tag := ref.removeprefix("tags/")) not in self.tags:
            raise HttpError(422, f"No commit found for SHA: {ref}")
        return Response(200, self.tags[tag].encode())

    def _get_release(self, release_id):
        return next(release for release in self.releases if release["id"] == int(release_id))

    def _handle_repos_list_releases(self, request):
        visible = [release for release in self.releases if not (self.read_only and release["draft"])]
        return self._paginate(request, visible[::-1])

    def _handle_repos_create_release(self, request):
        fields = request.json
        options = {name: fields[name] for name in ("draft", "prerelease", "body") if name in fields}
        return Response(201, self.add_release(fields["tag_name"], **options))

    def _handle_repos_update_release(self, request, release_id):
        release = self._get_release(release_id)
        release["draft"] = request.json.get("draft", release["draft"])
        self._require(release["draft"] or release["tag_name"] in self.tags, "publishing would create the tag")
        release["immutable"] = self.immutable_releases and not release["draft"]
        return Response(200, release)

    def _handle_repos_list_release_assets(self, request, release_id):
        return self._paginate(request, self._get_release(release_id)["assets"])

    def _handle_repos_upload_release_asset(self, request, release_id):
        release, name = self._get_release(release_id), request.query["name"]
        self._require(re.fullmatch(r"\w[\w.-]*\w", name, re.ASCII), "a name that GitHub would rewrite")
        if release["immutable"]:
            raise HttpError(422, "Cannot upload assets to an immutable release.")
        if any(asset["name"] == name for asset in release["assets"]):
            raise HttpError(422, "Validation Failed", "already_exists")
        return Response(201, self.add_asset(release, name, request.body, label=request.query.get("label")))

    def _handle_repos_get_release_asset(self, request, asset_id):
        self._require(
            request.headers["Accept"] == "application/octet-stream", "Accept must be application/octet-stream"
        )
        return Response(302, headers={"Location": f"{self.urls['storage']}/{asset_id}?signature=private"})

    def _handle_repos_delete_release_asset(self, _, asset_id):
        for release in self.releases:
            release["assets"] = [asset for asset in release["assets"] if asset["id"] != int(asset_id)]
        return Response(204)

    def _handle_download(self, request):
        return Response(200, self.contents[int(request.path[1:])])


def _create_handler(github, host):
    class Handler(BaseHTTPRequestHandler):
        def serve_request(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            response = github.handle_request(
                Request(host, self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, body)
            )
            if response.status is None:
                return
            body = (
                json.dumps(response.body).encode()
                if isinstance(response.body, dict | list)
                else response.body or b""
            )
            self.send_response(response.status)
            for name, value in {**response.headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PATCH = do_DELETE = serve_request  # noqa: N815

        def log_message(self, *_):
            pass

    return Handler


@contextmanager
def start_loopback_github():
    openapi.load_operations()
    github = GitHub()
    with ExitStack() as stack:
        for host in ("api", "uploads", "storage"):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _create_handler(github, host)))
            github.urls[host] = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
        yield github
    assert github.validation_errors == []


def read_outputs(path):
    """Parse a GITHUB_OUTPUT file as the runner does."""
    outputs, lines = {}, iter(path.read_bytes().decode().split("\n")[:-1])
    for line in lines:
        name, separator, rest = re.fullmatch(r"(.*?)(=|<<)(.*)", line).groups()
        outputs[name] = rest if separator == "=" else "\n".join(itertools.takewhile(rest.__ne__, lines))
    return outputs
