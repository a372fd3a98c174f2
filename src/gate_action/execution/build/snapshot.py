"""Copies and hashes the page and the model before any project code runs."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

lazy import requests

from gate_action.execution.build.sources import INCLUSION_REMEDY, SourceTree, is_app_path, trace_symlinks
from gate_action.formats.artifacts import ServedFile
from gate_action.formats.project_config import SIDECAR_SUFFIX, ModelConfig, ProjectConfig
from gate_action.system import lfs
from gate_action.system.cache import ensure_cache_directory, get_cache_root
from gate_action.system.filesystem import digest_file, resolve_project_path
from gate_action.system.scratch import open_scratch_directory
from gate_core.errors import GateError, InfrastructureError, SubjectError, UsageError

MAX_FILES = 20_000
MAX_DEPTH = 64
MAX_FILE_BYTES = 4 << 30
MAX_PAGE_BYTES = 8 << 30
DOWNLOAD_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 1 << 20
_SURROGATE_ESCAPE = re.compile(r"[\udc80-\udcff]")


def store_chunks(chunks: Iterable[bytes], target: Path) -> ServedFile:
    digest, size = hashlib.sha256(), 0
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        for chunk in chunks:
            size += len(chunk)
            _check_file_size(size, target)
            digest.update(chunk)
            file.write(chunk)
    return ServedFile(sha256=digest.hexdigest(), bytes=size)


def store_file(source: Path, target: Path) -> ServedFile:
    _check_file_size(source.stat().st_size, source)
    lfs.reject_pointer(source)
    with source.open("rb") as file:
        return store_chunks(iter(lambda: file.read(_CHUNK_BYTES), b""), target)


def _check_file_size(size: int, path: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise SubjectError(
            "file_too_large", f"{path.name} exceeds 4 GiB, the wasm32 address space; shrink or remove it"
        )


def store_files(files: dict[str, Path], site: Path) -> dict[str, ServedFile]:
    return {name: store_file(path, site / name) for name, path in files.items()}


def list_page_files(source: SourceTree) -> dict[str, Path]:
    app, root = source.config.app, source.root
    if not root.is_dir():
        raise SubjectError(
            "app_root_missing",
            f"[app] root is {app.root}, which is not a directory; correct it, or run your bundler first",
        )
    # These are stored separately; the sidecar is that of the model under test.
    excluded_names = (app.wasm, app.model, app.sidecar)
    entries = dict(islice(_walk_directory(source, root, "", ()), MAX_FILES + 1))
    if len(entries) > MAX_FILES:
        raise _build_limit_error(f"{MAX_FILES:,} files and directories")
    sources = {name: path for name, path in entries.items() if name not in excluded_names and path.is_file()}
    if sum(path.stat().st_size for path in sources.values()) > MAX_PAGE_BYTES:
        raise _build_limit_error(f"{MAX_PAGE_BYTES >> 30} GiB, excluding the model")
    if app.page_file not in sources:
        if source.is_omitted(app.page_file):
            raise SubjectError(
                "page_untracked",
                f"[app] page is {app.page_file}, which git does not track; {INCLUSION_REMEDY}",
            )
        raise SubjectError(
            "page_missing", f"[app] page is {app.page_file}, which is not in {app.root}; correct it"
        )
    return sources


def _build_limit_error(limit: str) -> GateError:
    return SubjectError(
        "app_root_too_large", f"[app] root exceeds {limit}; set it to the directory that you deploy"
    )


def _resolve_symlink(project: Path, name: str | Path) -> Path:
    target = resolve_project_path(project, name)
    depth = len(target.relative_to(project.resolve()).parts)
    if not all(map(is_app_path, [target, *target.parents][:depth])):
        raise SubjectError(
            "symlink_to_excluded_file",
            f"{name} is a symlink to a hidden file, key or build directory, which is never served; remove it",
        )
    return target


def _walk_directory(
    source: SourceTree, directory: Path, prefix: str, parents: tuple[Path, ...]
) -> Iterator[tuple[str, Path]]:
    """Yield directories too: they count towards `MAX_FILES`, since a few symlinks can expand to millions."""
    if len(parents) > MAX_DEPTH:
        raise _build_limit_error(f"{MAX_DEPTH} directory levels")
    for entry in filter(is_app_path, sorted(filter(source.is_included, directory.iterdir()))):
        name, path = prefix + entry.name, entry
        if _SURROGATE_ESCAPE.search(name):
            raise SubjectError(
                "file_name_not_utf8", f"the name {name!a} in [app] root is not UTF-8; rename it"
            )
        if entry.is_symlink():
            path = _resolve_symlink(source.project, entry.relative_to(source.project))
            if not all(map(source.is_included, trace_symlinks(entry))):
                continue
        yield name, path
        if path.is_dir():
            if path in (*parents, directory):
                raise SubjectError("symlink_loop", f"{name} is a symlink to a parent directory; remove it")
            yield from _walk_directory(source, path, f"{name}/", (*parents, directory))


def find_model(project: Path, config: ProjectConfig) -> Path:
    if config.model.url:
        return _download_model(config.model)
    return resolve_project_path(project, config.model.path or Path(config.app.root, config.app.model))


def list_model_files(source: SourceTree, override: Path | None = None) -> dict[str, Path]:
    """Map the served names of the model and its sidecar to their source paths. `override` is `--model`."""
    config = source.config
    model = override or find_model(source.project, config)
    if not model.is_file():
        raise (UsageError if override else SubjectError)(
            "model_missing", f"no model at {model}; correct [model] path, or pass --model"
        )
    files = {config.app.model: model}
    sidecar = model.with_name(model.name + SIDECAR_SUFFIX)
    if sidecar.is_file():
        files[config.app.sidecar] = _resolve_sidecar(source, sidecar)
    # The Action passes its download of [model] url as --model, which overrides nothing.
    if override and not (config.model.url and digest_file(override) == config.model.sha256):
        return files
    require_same_model(source, files)
    return find_site_sidecar(source) | files


def _resolve_sidecar(source: SourceTree, sidecar: Path) -> Path:
    target = _resolve_symlink(sidecar.parent, sidecar.name)
    if not target.name.endswith(SIDECAR_SUFFIX) and not source.is_included(target):
        raise SubjectError(
            "symlink_to_excluded_file",
            f"{sidecar} is a symlink to {target.name}, which git does not track; remove it",
        )
    return target


def require_same_model(source: SourceTree, configured: dict[str, Path]) -> None:
    """Raise if the site's own model or sidecar differs from [model] url or from the `configured` files."""
    app, model = source.config.app, source.config.model
    for name in (app.model, app.sidecar):
        if not (path := _find_site_file(source, name)):
            continue
        if name == app.model and model.url:
            origin, is_equal = "the file at [model] url", lfs.digest_content(path) == model.sha256
        elif other := configured.get(name):
            origin = f"{os.path.relpath(other, source.project)} from [model]"
            is_equal = _has_same_content(path, other)
        else:
            continue
        if not is_equal:
            raise SubjectError(
                "model_conflict",
                f"{origin} differs from {Path(app.root, name)}, which the site ships for [app] model; "
                "make them equal, remove one, or pass --model",
            )


def find_prebuilt_module(source: SourceTree, name: str) -> Path:
    """Resolve `name`, the value of [build] wasm. Raise if the site has different bytes at [app] wasm."""
    app, wasm = source.config.app, resolve_project_path(source.project, name)
    if not wasm.is_file():
        raise SubjectError(
            "module_missing", f"[build] wasm is {name}, which does not exist; build it, or remove the key"
        )
    if (path := _find_site_file(source, app.wasm)) and not _has_same_content(path, wasm):
        raise SubjectError(
            "module_conflict",
            f"{name} from [build] wasm differs from {Path(app.root, app.wasm)}, which the site ships "
            "for [app] wasm; make them equal, or remove one",
        )
    return wasm


def _has_same_content(first: Path, second: Path) -> bool:
    return first.samefile(second) or lfs.digest_content(first) == lfs.digest_content(second)


def find_site_sidecar(source: SourceTree) -> dict[str, Path]:
    """Return the site's sidecar, if any, which is served with a model that has none."""
    name = source.config.app.sidecar
    path = _find_site_file(source, name)
    return {name: _resolve_sidecar(source, path)} if path else {}


def _find_site_file(source: SourceTree, name: str) -> Path | None:
    path = source.root / name
    if not path.is_file():
        return None
    path = resolve_project_path(source.project, path.parent) / path.name
    return path if source.is_included(path) else None


def _download_model(model: ModelConfig) -> Path:
    target = get_cache_root() / "downloads" / f"{model.sha256}.slm"
    # An earlier project's build script could have modified the cached file.
    if target.is_file() and digest_file(target) == model.sha256:
        return target

    assert model.url
    with open_scratch_directory(ensure_cache_directory("downloads")) as scratch:
        try:
            with requests.get(model.url, stream=True, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                actual = store_chunks(response.iter_content(_CHUNK_BYTES), scratch / target.name).sha256
        except requests.RequestException as error:
            # The URL may contain a token, so the message names only the HTTP status or exception type.
            cause = (
                f"HTTP {error.response.status_code}" if error.response is not None else type(error).__name__
            )
            raise InfrastructureError(
                "model_download_failed", f"cannot download [model] url ({cause}); check it, or pass --model"
            ) from None
        if actual != model.sha256:
            raise UsageError(
                "model_digest_mismatch",
                f"[model] url digest mismatch: [model] sha256 is {model.sha256}, computed {actual}; correct one",
            )
        return (scratch / target.name).replace(target)
