"""A fake Sigstore on loopback: a runner's OIDC endpoint, Fulcio, Rekor v1 and a timestamp authority."""

import base64
import hashlib
import json
import secrets
import struct
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import jwt
import rfc8785
from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, ExtensionOID, NameOID

from gate_action.formats.trust_policy import GITHUB_ISSUER
from tests.gate_action.attestation.tools import find_tool

SERVER = "https://github.com"
REPOSITORY = "my-org/my-app"
WORKFLOW = ".github/workflows/release.yml"
REF = "refs/tags/v1.0.0-rc.1"

_VALIDITY_PERIOD = {"start": "2020-01-01T00:00:00Z"}
_TSA_CONFIG = """\
[tsa]
default_tsa = only
[only]
serial = serial
signer_cert = tsa.crt
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.3.6.1.4.1.57264.2
digests = sha256, sha384, sha512
ess_cert_id_alg = sha256
"""


def _encode_base64(raw):
    return base64.b64encode(raw).decode()


def _compute_sha256(raw):
    return hashlib.sha256(raw).digest()


def _prefix_length(raw, width):
    return len(raw).to_bytes(width) + raw


class _SigningKey:
    def __init__(self):
        self.private = ec.generate_private_key(ec.SECP256R1())
        self.public = self.private.public_key()
        self.der = self.public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.id = _compute_sha256(self.der)

    def sign_bytes(self, data):
        return self.private.sign(data, ec.ECDSA(SHA256()))

    def build_log_config(self, url):
        return {
            "baseUrl": url,
            "hashAlgorithm": "SHA2_256",
            "publicKey": {
                "rawBytes": _encode_base64(self.der),
                "keyDetails": "PKIX_ECDSA_P256_SHA_256",
                "validFor": _VALIDITY_PERIOD,
            },
            "logId": {"keyId": _encode_base64(self.id)},
        }


def _build_name(common_name):
    parts = {NameOID.ORGANIZATION_NAME: "loopback", NameOID.COMMON_NAME: common_name}
    return x509.Name([x509.NameAttribute(oid, text) for oid, text in parts.items()])


def _build_key_usage(*allowed):
    names = (
        *("digital_signature", "content_commitment", "key_encipherment", "data_encipherment"),
        *("key_agreement", "key_cert_sign", "crl_sign", "encipher_only", "decipher_only"),
    )
    return x509.KeyUsage(**{name: name in allowed for name in names})


class _CertificateAuthority:
    def __init__(self):
        self.key = _SigningKey()
        self.certificate = self.sign_certificate(
            self.create_builder(_build_name("root"), self.key.public, timedelta(days=1))
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(_build_key_usage("key_cert_sign", "crl_sign"), critical=True)
        )

    def create_builder(self, subject, public_key, lifetime):
        now = datetime.now(UTC)
        return (
            x509.CertificateBuilder(
                _build_name("root"), subject, public_key, x509.random_serial_number(), None, None
            )
            .not_valid_before(now - timedelta(minutes=1))
            .not_valid_after(now + lifetime)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public), critical=False
            )
        )

    def create_leaf_builder(self, subject, public_key, lifetime):
        return self.create_builder(subject, public_key, lifetime).add_extension(
            _build_key_usage("digital_signature"), critical=True
        )

    def sign_certificate(self, builder):
        return builder.sign(self.key.private, SHA256())

    def build_trust_entry(self, url, *issued_certificates):
        chain = [
            {"rawBytes": _encode_base64(certificate.public_bytes(Encoding.DER))}
            for certificate in (*issued_certificates, self.certificate)
        ]
        return {
            "subject": {"organization": "loopback", "commonName": "root"},
            "uri": url,
            "certChain": {"certificates": chain},
            "validFor": _VALIDITY_PERIOD,
        }


class FakeSigstore:
    def __init__(self, directory, url):
        self.url = url
        self.requests = []
        """The path of each request so far."""
        self.failing_paths = set()
        """Paths that return HTTP 400."""
        self.trusted_root = directory / "trusted_root.json"
        self.config = directory / "trust_config.json"
        self._directory = directory
        self._jobs = {}
        self._oidc, self._ct, self._rekor = _SigningKey(), _SigningKey(), _SigningKey()
        self._fulcio = _CertificateAuthority()
        self._write_trust_config()

    def create_job_environment(self, repository=REPOSITORY, workflow=WORKFLOW, ref=REF, **claims):
        """Return the environment of a job with `id-token: write`. `claims` override its token's claims."""
        bearer = secrets.token_hex()
        self._jobs[bearer] = {
            "iss": GITHUB_ISSUER,
            "sub": f"repo:{repository}:ref:{ref}",
            "repository": repository,
            "repository_id": "2",
            "repository_owner": repository.partition("/")[0],
            "repository_owner_id": "1",
            "repository_visibility": "public",
            "ref": ref,
            "sha": "ab" * 20,
            "workflow_ref": f"{repository}/{workflow}@{ref}",
            "job_workflow_ref": f"{repository}/{workflow}@{ref}",
            "event_name": "push",
            "run_id": "7",
            "run_attempt": "1",
            "runner_environment": "github-hosted",
        } | claims
        return {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/token?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": bearer,
            "EVAL_GATE_SIGSTORE_CONFIG": str(self.config),
        }

    def handle_request(self, target, bearer, body):
        url = urlsplit(target)
        self.requests.append(url.path)
        if url.path in self.failing_paths:
            return 400, b'{"code": 400, "message": "refused"}'
        if url.path == "/api/v1/timestamp":
            return 200, self._issue_timestamp(body)
        routes = {
            "/token": lambda: self._issue_token(bearer, parse_qs(url.query)["audience"][0]),
            "/api/v2/signingCert": lambda: self._issue_certificate(bearer, json.loads(body)),
            "/api/v1/log/entries": lambda: self._create_log_entry(json.loads(body)),
        }
        return 200, json.dumps(routes[url.path]()).encode()

    def _issue_token(self, bearer, audience):
        now = int(time.time())
        claims = self._jobs[bearer] | {"aud": audience, "iat": now, "nbf": now - 5, "exp": now + 300}
        return {"value": jwt.encode(claims, jwt.Key.load(self._oidc.private, "ES256"), "ES256")}

    def _issue_certificate(self, token, request):
        job = jwt.decode(token, jwt.Key.load(self._oidc.public, "ES256"), ["ES256"], audience="sigstore")
        key = x509.load_pem_x509_csr(base64.b64decode(request["certificateSigningRequest"])).public_key()
        signer, repository = f"{SERVER}/{job['job_workflow_ref']}", f"{SERVER}/{job['repository']}"
        raw_extensions = {
            1: job["iss"],
            2: job["event_name"],
            3: job["sha"],
            5: job["repository"],
            6: job["ref"],
        }
        der_extensions = [
            *(job["iss"], signer, job["sha"], job["runner_environment"], repository, job["sha"], job["ref"]),
            *(job["repository_id"], f"{SERVER}/{job['repository_owner']}", job["repository_owner_id"]),
            *(f"{SERVER}/{job['workflow_ref']}", job["sha"], job["event_name"]),
            f"{repository}/actions/runs/{job['run_id']}/attempts/{job['run_attempt']}",
            job["repository_visibility"],
        ]
        values = {number: text.encode() for number, text in raw_extensions.items()}
        values |= {number: asn1.encode_der(text) for number, text in enumerate(der_extensions, start=8)}
        builder = (
            self._fulcio.create_leaf_builder(x509.Name([]), key, timedelta(minutes=10))
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CODE_SIGNING]), critical=False)
            .add_extension(
                x509.SubjectAlternativeName([x509.UniformResourceIdentifier(signer)]), critical=True
            )
        )
        for number, value in values.items():
            oid = x509.ObjectIdentifier(f"1.3.6.1.4.1.57264.1.{number}")
            builder = builder.add_extension(x509.UnrecognizedExtension(oid, value), critical=False)
        leaf = self._fulcio.sign_certificate(
            builder.add_extension(self._build_embedded_sct(builder), critical=False)
        )
        chain = [
            certificate.public_bytes(Encoding.PEM).decode()
            for certificate in (leaf, self._fulcio.certificate)
        ]
        return {"signedCertificateEmbeddedSct": {"chain": {"certificates": chain}}}

    def _build_embedded_sct(self, builder):
        """Build a signed certificate timestamp over the precertificate (RFC 6962, section 3.2)."""
        timestamp, no_extensions = struct.pack("!Q", int(time.time()) * 1000), b"\0\0"
        entry = (
            b"\0\1"
            + self._fulcio.key.id
            + _prefix_length(self._fulcio.sign_certificate(builder).tbs_certificate_bytes, 3)
        )
        signature = self._ct.sign_bytes(b"\0\0" + timestamp + entry + no_extensions)
        sct = b"\0" + self._ct.id + timestamp + no_extensions + b"\4\3" + _prefix_length(signature, 2)
        return x509.UnrecognizedExtension(
            ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS,
            asn1.encode_der(_prefix_length(_prefix_length(sct, 2), 2)),
        )

    def _create_log_entry(self, proposed):
        """Log `proposed` as the only leaf of a new Merkle tree."""
        if proposed["kind"] == "dsse":
            proposed["spec"] = _build_stored_envelope(proposed["spec"]["proposedContent"])
        body = rfc8785.dumps(proposed)
        root = _compute_sha256(b"\0" + body)
        note = f"loopback - 1\n1\n{_encode_base64(root)}\n"
        checkpoint = f"{note}\n— loopback {_encode_base64(self._rekor.id[:4] + self._rekor.sign_bytes(note.encode()))}\n"
        entry = {
            "body": _encode_base64(body),
            "integratedTime": int(time.time()),
            "logID": self._rekor.id.hex(),
            "logIndex": 0,
        }
        proof = {"logIndex": 0, "rootHash": root.hex(), "treeSize": 1, "hashes": [], "checkpoint": checkpoint}
        entry_timestamp = _encode_base64(self._rekor.sign_bytes(rfc8785.dumps(entry)))
        return {
            root.hex(): entry
            | {"verification": {"inclusionProof": proof, "signedEntryTimestamp": entry_timestamp}}
        }

    def _issue_timestamp(self, query):
        (self._directory / "query").write_bytes(query)
        command = [find_tool("openssl"), "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query"]
        return subprocess.run(command, cwd=self._directory, capture_output=True, check=True).stdout

    def _set_up_timestamps(self):
        authority, key = _CertificateAuthority(), _SigningKey()
        certificate = authority.sign_certificate(
            authority.create_leaf_builder(_build_name("tsa"), key.public, timedelta(days=1)).add_extension(
                x509.ExtendedKeyUsage([ExtendedKeyUsageOID.TIME_STAMPING]), critical=True
            )
        )
        (self._directory / "tsa.cnf").write_text(_TSA_CONFIG)
        (self._directory / "serial").write_text("01\n")
        (self._directory / "tsa.crt").write_bytes(certificate.public_bytes(Encoding.PEM))
        (self._directory / "tsa.key").write_bytes(
            key.private.private_bytes(
                Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
        )
        return authority.build_trust_entry(f"{self.url}/api/v1/timestamp", certificate)

    def _write_trust_config(self):
        root = {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities": [self._fulcio.build_trust_entry(self.url)],
            "tlogs": [self._rekor.build_log_config(self.url)],
            "ctlogs": [self._ct.build_log_config(self.url)],
            "timestampAuthorities": [self._set_up_timestamps()],
        }
        service = {
            "url": self.url,
            "majorApiVersion": 1,
            "validFor": _VALIDITY_PERIOD,
            "operator": "loopback",
        }
        signing = {
            "mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
            "caUrls": [service],
            "oidcUrls": [service],
            "rekorTlogUrls": [service],
            "tsaUrls": [service | {"url": f"{self.url}/api/v1/timestamp"}],
            "rekorTlogConfig": {"selector": "ANY"},
            "tsaConfig": {"selector": "ANY"},
        }
        media_type = "application/vnd.dev.sigstore.clienttrustconfig.v0.1+json"
        self.trusted_root.write_text(json.dumps(root) + "\n")
        self.config.write_text(
            json.dumps({"mediaType": media_type, "trustedRoot": root, "signingConfig": signing})
        )


def _build_stored_envelope(proposed):
    """Rekor keeps an envelope's hashes and signatures, not its payload."""
    envelope = json.loads(proposed["envelope"])

    def build_hash(raw):
        return {"algorithm": "sha256", "value": _compute_sha256(raw).hex()}

    return {
        "envelopeHash": build_hash(proposed["envelope"].encode()),
        "payloadHash": build_hash(base64.b64decode(envelope["payload"])),
        "signatures": [{"signature": envelope["signatures"][0]["sig"], "verifier": proposed["verifiers"][0]}],
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        bearer = self.headers.get("Authorization", "").partition(" ")[2]
        status, response_body = self.server.sigstore.handle_request(self.path, bearer, body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(response_body)))
        self.end_headers()
        self.wfile.write(response_body)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def start_loopback_sigstore(directory):
    directory.mkdir(parents=True, exist_ok=True)
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.sigstore = FakeSigstore(directory, f"http://127.0.0.1:{server.server_port}")
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05})
        thread.start()
        try:
            yield server.sigstore
        finally:
            server.shutdown()
            thread.join()
