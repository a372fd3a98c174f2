"""Find a project's crate, page, module and model by reading its files, without executing any."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gate_action.execution.build.snapshot import MAX_FILES
from gate_action.execution.build.sources import find_project_repository, is_app_path, is_ignored_root
from gate_action.pipeline.onboarding.controls import ElementParser, find_controls
from gate_core.errors import UsageError
from gate_core.user_input import read_text

_MAX_SOURCE_CHARACTERS = 32 << 20
_QUOTED_FILE = re.compile(r"""["'`]([\w./@+-]{1,300}\.(?:wasm|slm))["'`?]""")
_PACKAGE_NAME = re.compile(r"""^\[package\][^\[]*?^name\s*=\s*["']([\w-]+)""", re.MULTILINE)


@dataclass(frozen=True)
class DiscoveredConfig:
    """The tables of `eval-gate.toml`, with paths relative to the project or, in `app`, to its root."""

    build: dict[str, object]
    app: dict[str, str]
    model: dict[str, str]
    ui: dict[str, str]


def discover_config(project: Path) -> DiscoveredConfig:
    project = project.resolve()
    files = sorted(_iter_files(project), key=lambda path: (len(path.parts), path))
    build = _find_crate(project, files)
    page, parser = _find_page(files)
    scripts = [path for path in files if path.suffix in (".js", ".mjs") and path.is_relative_to(page.parent)]
    names = [name for path in (page, *scripts) for name in _QUOTED_FILE.findall(_read_source(path))]
    wasm, model = (
        _find_fetched_file(page, files, [n for n in names if n.endswith(suffix)], suffix)
        for suffix in (".wasm", ".slm")
    )
    root = Path(os.path.commonpath([page.parent, wasm.parent, model.parent]))
    if not root.is_relative_to(project):
        raise UsageError(
            "page_outside_project",
            f"{page} loads files from outside {project}; run init in a directory that contains them all",
        )
    model_source = model if model in files else next((path for path in files if path.suffix == ".slm"), model)
    served = {"page": page, "wasm": wasm, "model": model}
    is_output = is_ignored_root(find_project_repository(project), project, root, page)
    root_name = root.relative_to(project).as_posix()
    return DiscoveredConfig(
        build={**build, **({"outputs": [root_name]} if is_output else {})},
        app={"root": root_name} | {key: path.relative_to(root).as_posix() for key, path in served.items()},
        model={"path": model_source.relative_to(project).as_posix()},
        ui=find_controls(parser),
    )


def _iter_files(project: Path) -> Iterator[Path]:
    count = 0
    for directory, subdirectories, names in os.walk(project):
        subdirectories[:] = [
            name for name in subdirectories if name != "node_modules" and is_app_path(Path(directory, name))
        ]
        count += len(names)
        if count > 10 * MAX_FILES:
            raise UsageError(
                "project_too_large",
                f"{project} has more than {10 * MAX_FILES:,} files; run init in the app directory",
            )
        yield from filter(Path.is_file, (Path(directory, name) for name in names))


def _read_source(path: Path) -> str:
    return read_text(path, _MAX_SOURCE_CHARACTERS)


def _find_crate(project: Path, files: list[Path]) -> dict[str, str]:
    manifests = {path: _read_source(path) for path in files if path.name == "Cargo.toml"}
    libraries = [path for path, text in manifests.items() if "cdylib" in text]
    if not libraries:
        raise UsageError(
            "crate_not_found",
            f'no Cargo.toml under {project} has crate-type = ["cdylib"]; run init in the project directory',
        )

    def has_runtime_exports(manifest: Path) -> bool:
        sources = (path for path in files if path.suffix == ".rs" and path.is_relative_to(manifest.parent))
        return any("fn last_result_ptr" in _read_source(path) for path in sources)

    crate = next(filter(has_runtime_exports, libraries), libraries[0])
    workspace = next(
        (
            path
            for path, text in manifests.items()
            if "[workspace" in text and crate.is_relative_to(path.parent)
        ),
        crate,
    )
    name = _PACKAGE_NAME.search(manifests[crate])
    return {"manifest_path": workspace.relative_to(project).as_posix()} | (
        {"package": name[1]} if name else {}
    )


def _find_page(files: list[Path]) -> tuple[Path, ElementParser]:
    pages = []
    for path in (path for path in files if path.suffix.lower() in (".html", ".htm")):
        parser = ElementParser()
        parser.feed(_read_source(path))
        if parser.find_elements("script"):
            pages.append((path, parser))
    if not pages:
        raise UsageError(
            "page_not_found",
            "no HTML page with a script was found; if a bundler writes the page, run it first",
        )
    return max(pages, key=lambda page: _rank_page(*page))


def _rank_page(path: Path, parser: ElementParser) -> tuple[bool, ...]:
    return bool(parser.find_elements("textarea")), bool(parser.find_elements("button")), path.stem == "index"


def _find_fetched_file(page: Path, files: list[Path], names: list[str], suffix: str) -> Path:
    """Resolve `names[0]` relative to `page`; if `names` is empty, return the first of `files` with `suffix`."""
    existing = [path for path in files if path.suffix == suffix]
    if names:
        named_path = Path(os.path.normpath(page.parent / names[0].lstrip("/")))
        # The page may prepend a directory to a bare file name at run time.
        same_name_paths = [path for path in existing if path.name == names[0] and named_path not in existing]
        return same_name_paths[0] if same_name_paths else named_path
    if not existing:
        raise UsageError(
            "artifact_not_found",
            f"{page} references no {suffix} file, and the project contains none; write eval-gate.toml manually",
        )
    return existing[0]
