"""A crate registry on loopback."""

import json
import subprocess
import tarfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler

from gate_action.system.filesystem import digest_file
from tests.gate_action.github.action.servers import SilentHandlerMixin, serve_in_background


class _FileHandler(SilentHandlerMixin, SimpleHTTPRequestHandler):
    pass


@contextmanager
def serve_directory(directory):
    directory.mkdir()
    with serve_in_background(partial(_FileHandler, directory=directory)) as url:
        yield directory, url


def add_crate_dependency(app, web_root, url):
    """Publish the crate `tiny` in `web_root` and add it to the dependencies of `app`."""
    source = web_root / "tiny-1.0.0"
    (source / "src").mkdir(parents=True)
    (source / "Cargo.toml").write_text('[package]\nname = "tiny"\nversion = "1.0.0"\nedition = "2021"\n')
    (source / "src/lib.rs").write_text("pub const ONE: u8 = 1;\n")
    with tarfile.open(web_root / "tiny.crate", "w:gz") as crate:
        crate.add(source, source.name)
    entry = {
        "name": "tiny",
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": digest_file(web_root / "tiny.crate"),
    }
    (web_root / "ti/ny").mkdir(parents=True)
    (web_root / "ti/ny/tiny").write_text(json.dumps(entry) + "\n")
    (web_root / "config.json").write_text(json.dumps({"dl": url + "/{crate}.crate"}))

    app.append(".cargo/config.toml", f'[registries.own]\nindex = "sparse+{url}/"\n')
    app.append("Cargo.toml", '[dependencies]\ntiny = { version = "1", registry = "own" }\n')
    app.append("src/lib.rs", "const _: u8 = tiny::ONE;\n")
    subprocess.run(
        ["env", f"CARGO_HOME={web_root / 'cargo-home'}", "cargo", "generate-lockfile", "--quiet"],
        cwd=app.path,
        check=True,
    )
