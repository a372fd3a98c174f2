"""Each broken wasm module causes a failed case or an error message, within a memory limit."""

import pytest

from tests.abuse.memory_limit import GIB, run_with_memory_limit
from tests.support import FEW_CASES

pytestmark = pytest.mark.slow
ANCHOR = "        let mut generation = Generation::new(model, prompt)?;"
INFINITE_LOOP = "loop { std::hint::black_box(0); }"


def test_module_with_infinite_loop_exits_with_usage_error(source_app):
    source_app.write_policy(FEW_CASES + "[limits]\nready-seconds = 15\n")
    source_app.replace("src/runtime.rs", ANCHOR, f"if !prompt.is_empty() {{ {INFINITE_LOOP} }}\n{ANCHOR}")
    run = run_with_memory_limit(source_app)
    assert (run.code, "timed out waiting for an answer" in run.stderr) == (2, True), run


def test_unbounded_allocation_traps_at_4_gib_in_each_engine(source_app):
    allocation_loop = "loop { std::hint::black_box(vec![1u8; 1 << 26].leak()); }"
    source_app.write_policy(FEW_CASES + "[limits]\ncase-seconds = 200\n")
    source_app.replace(
        "src/runtime.rs", ANCHOR, f'if prompt.contains("river") {{ {allocation_loop} }}\n{ANCHOR}'
    )
    run = run_with_memory_limit(
        source_app, *source_app.write_custom_cases("Name a river.", "Say hello."), memory_limit=9 * GIB
    )
    assert (run.code, run.violations, run.cases["c1"]["fatal_flags"]) == (1, set(), ["trap"]), run
    assert run.cases["c2"]["diagnostics"]["disposition"] == "scored"
