"""Fakes of two TinyRustLM versions: their layout, element ids, load order and quirks, on the example's runtime."""

import shutil
from pathlib import Path

from tests.support import App

HERE = Path(__file__).parent
RUNTIME = "tinyrustlm/runtime"


def _create_tinyrustlm_layout(directory, version):
    app = App(directory)
    root = app.path / "tinyrustlm"
    for name in ("app", "runtime", "models"):
        (root / name).mkdir(parents=True)
    for name in ("web", "models"):
        shutil.rmtree(app.path / name)
    (app.path / "src").rename(root / "runtime" / "src")
    package, _, profile = (
        (app.path / "Cargo.toml").read_text().replace("[workspace]", "").partition("[profile")
    )
    app.write(f"{RUNTIME}/Cargo.toml", package)
    app.write("Cargo.toml", f'[workspace]\nmembers = ["{RUNTIME}"]\nresolver = "2"\n\n[profile{profile}')
    app.write(f"{RUNTIME}/tinyrustlm.wasm", "A committed module that nobody rebuilt.")
    for name in ("index.html", "app.js"):
        shutil.copy(HERE / version / name, root / "app")
    shutil.copy(HERE / version / "eval-gate.toml", app.path)
    app.model = root / "models" / "tinylm16-q8.slm"
    app.use_model()
    return app


def create_early_app(directory):
    app = _create_tinyrustlm_layout(directory, "early")
    app.replace(f"{RUNTIME}/src/rope.rs", "HALF_SPLIT_PAIRS: bool = true", "HALF_SPLIT_PAIRS: bool = false")
    app.model.with_suffix(".slm.manifest").unlink()
    return app


def create_later_app(directory):
    app = _create_tinyrustlm_layout(directory, "later")
    shutil.copy(HERE / "later" / "later.rs", app.path / RUNTIME / "src")
    app.append("eval-policy.toml", (HERE / "later" / "eval-policy.toml").read_text())
    app.write("tinyrustlm/models/graph.acg1", "ACG1".ljust(512))
    app.append(f"{RUNTIME}/src/lib.rs", "mod later;")
    app.replace(f"{RUNTIME}/src/runtime.rs", "Ok(answer)", "Ok(answer.trim().into())")
    generate = f"{RUNTIME}/src/generate.rs"
    app.replace(
        generate,
        "sampler.restart();",
        "require(crate::later::IS_ACTIVE.get(), Error::ModelNotLoaded)?; sampler.restart(); self.budget = max_new_tokens;",
    )
    app.replace(generate, "    pending: Vec<u8>,", "    pending: Vec<u8>, budget: usize,")
    app.replace(generate, "pending: Vec::new(),", "pending: Vec::new(), budget: 0,")
    mask_call = "crate::later::apply_decoding_rules(&mut self.logits, &self.tokens[self.prompt_tokens..], self.budget);"
    app.replace(generate, "let token = sampler", mask_call + "let token = sampler")
    return app
