"""Container specifications, and the protocol that has the host start them without sharing its socket."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gate_action.github.action.stage_status import STAGE_VARIABLE
from gate_action.system.hardware import get_current_hardware

_MEMORY_FRACTION = 0.9
_LOG_TAIL_BYTES = 16 << 10


@dataclass(frozen=True)
class Container:
    """A container's complete permissions. A path is mounted at its host path unless `mount_points` maps it."""

    arguments: tuple[str | Path, ...]
    read_paths: tuple[Path, ...] = ()
    write_paths: tuple[Path, ...] = ()
    mount_points: Mapping[Path, Path] = field(default_factory=dict)
    inherited_env: tuple[str, ...] = ()
    """Variables that the engine copies from the step, which keeps secrets out of the command line."""
    env: Mapping[str, str | Path] = field(default_factory=dict)
    has_network: bool = False


@dataclass(frozen=True)
class ContainerResult:
    exit_code: int
    log_tail: str


@dataclass(frozen=True)
class ContainerEngine:
    """Client of `action.sh`: writes the `request` file and a line on stdout, then reads the exit code on stdin."""

    temp_directory: Path
    image: str
    network: str

    def run_container(self, container: Container) -> ContainerResult:
        request = "".join(f"{argument}\0" for argument in self.iter_arguments(container))
        (self.temp_directory / "request").write_bytes(request.encode())
        sys.stdout.write("run\n")
        sys.stdout.flush()
        exit_code = int(sys.stdin.readline())
        with (self.temp_directory / "log").open("rb") as log:
            log.seek(max(0, log.seek(0, 2) - _LOG_TAIL_BYTES))
            return ContainerResult(exit_code, log.read().decode(errors="replace"))

    def iter_arguments(self, container: Container) -> Iterator[str | Path]:
        yield f"--network={self.network if container.has_network else 'none'}"
        yield f"--memory={int(get_current_hardware().memory_bytes * _MEMORY_FRACTION)}"
        for paths, access in ((container.read_paths, "ro"), (container.write_paths, "rw")):
            yield from (
                f"--volume={path}:{container.mount_points.get(path, path)}:{access}" for path in paths
            )
        yield from (f"--env={name}" for name in container.inherited_env)
        yield from (f"--env={name}={value}" for name, value in container.env.items())
        yield f"--env={STAGE_VARIABLE}=1"
        yield self.image
        yield from container.arguments
