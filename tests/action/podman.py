"""A container engine for machines with no Docker daemon and no image registry. It needs root."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import REPOSITORY

BASE_IMAGE, IMAGE = "localhost/eval-gate-base:bookworm", "localhost/eval-gate:test"
# crun rejects hybrid cgroups, and podman's default ulimits may exceed the host's.
CONTAINERS_CONFIG = """\
[engine]
runtime = "runc"
[containers]
netns = "host"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
"""
# No test may pull an image, even if a stage name in the Dockerfile is mistaken for one.
REGISTRIES_CONFIG = """\
unqualified-search-registries = []
[[registry]]
location = "docker.io"
blocked = true
"""
BUILD_ARGUMENTS = {"BASE": BASE_IMAGE, "RUST_BASE": BASE_IMAGE, "RUST": "conda-forge"}
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


class Podman:
    def __init__(self, directory):
        self.directory = directory
        (directory / "containers.conf").write_text(CONTAINERS_CONFIG)
        (directory / "registries.conf").write_text(REGISTRIES_CONFIG)
        self.env = os.environ | {
            "CONTAINERS_CONF": str(directory / "containers.conf"),
            "CONTAINERS_REGISTRIES_CONF": str(directory / "registries.conf"),
        }

    def run_command(self, *arguments, check=True, **options):
        return subprocess.run(["podman", *arguments], env=self.env, check=check, **options)

    def create_base_image(self):
        if self.run_command("image", "exists", BASE_IMAGE, check=False).returncode:
            root = self.directory / "rootfs"
            subprocess.run(
                ["debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", root],
                check=True,
            )
            self.import_base_image(root)
            shutil.rmtree(root)

    def import_base_image(self, root):
        """Import `root` with micromamba, Debian's security updates and the host's CA certificates."""
        sources = root / "etc/apt/sources.list"
        _, mirror, *_ = sources.read_text().split()
        sources.write_text(f"{sources.read_text()}deb {mirror}-security bookworm-security main\n")
        shutil.copy(shutil.which("micromamba"), root / "usr/local/bin")
        shutil.copytree(
            "/usr/local/share/ca-certificates", root / "usr/local/share/ca-certificates", dirs_exist_ok=True
        )
        shutil.copy(CERTIFICATES, root / Path(CERTIFICATES).relative_to("/"))
        (root / "etc/pip.conf").write_text(f"[global]\ncert = {CERTIFICATES}\n")
        with subprocess.Popen(["tar", "-C", root, "-c", "."], stdout=subprocess.PIPE) as archive:
            self.run_command("import", "--quiet", "-", BASE_IMAGE, stdin=archive.stdout)

    def build_image(self):
        arguments = [
            *(f"--build-arg={name}={value}" for name, value in BUILD_ARGUMENTS.items()),
            "--tag",
            IMAGE,
        ]
        # The format of `docker build`, so that a build by the Action reuses these layers.
        self.run_command(
            "build", "--pull-never", "--network", "host", "--format", "docker", *arguments, REPOSITORY
        )

    @contextmanager
    def start_service(self):
        """Yield the DOCKER_HOST of podman's Docker-compatible service."""
        socket = self.directory / "engine.sock"
        command = ["podman", "system", "service", "--time", "0", f"unix://{socket}"]
        with subprocess.Popen(command, env=self.env) as service:
            try:
                while not socket.exists():
                    assert service.poll() is None, "podman's service did not start"
                    time.sleep(0.1)
                yield f"unix://{socket}"
            finally:
                service.terminate()
