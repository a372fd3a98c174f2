"""Infers an app's profile from its calls for the probe prompts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.digests import digest_bytes
from gate_action.formats.profile import Profile, TokenRange, normalize_sampling
from gate_action.runtimes.generation import ProbeResult
from gate_core.errors import SubjectError, UsageError
from native_crosscheck import abi
from native_crosscheck.abi import GENERATE, NEXT_TOKEN, SAMPLING_EXPORTS, Argument, Buffer, Call
from native_crosscheck.decoding import Sampling

type ReadModelRange = Callable[[int, int], bytes]
"""Returns the model's bytes at an offset, given a size."""

_LIFECYCLE_EXPORTS = ("init_runtime", "free_model")
# The limit of a stream that has no token control and always reached its end.
_DEFAULT_STREAM_TOKENS = 4096


def _has_marker(call: Call, marker: str) -> bool:
    return any(isinstance(arg, Buffer) and marker.encode() in (arg.data or b"").lower() for arg in call.args)


def _find_generate_call(marker: str, calls: Sequence[Call]) -> Call | None:
    return next((call for call in calls if call.export == GENERATE and _has_marker(call, marker)), None)


def find_model_input(marker: str, calls: Sequence[Call]) -> str | None:
    buffer = call.args[0] if (call := _find_generate_call(marker, calls)) else None
    return buffer.data.decode(errors="replace") if isinstance(buffer, Buffer) and buffer.data else None


def _list_setup_calls(result: ProbeResult, calls: Sequence[Call]) -> list[Call]:
    """Return the `calls` that configured the module before the generation, without their results."""
    generate_call = _find_generate_call(result.marker, result.response.calls)
    return [
        Call(export=call.export, args=call.args)
        for call in takewhile(lambda call: call is not generate_call, calls)
        if call.export not in (GENERATE, NEXT_TOKEN, *SAMPLING_EXPORTS)
        and not _has_marker(call, result.marker)
    ]


def build_default_startup(artifacts: ArtifactManifest) -> tuple[Call, ...]:
    return Call(export="init_runtime"), _build_load_call("load_model", "alloc", artifacts)


def infer_profile(
    controls: Profile, results: Sequence[ProbeResult], artifacts: ArtifactManifest, read_model: ReadModelRange
) -> Profile:
    """`controls` contains the page's controls and the values that the gate entered."""
    traced = [result for result in results if result.model_input is not None]
    if not traced:
        return controls.model_copy(update={"startup": build_default_startup(artifacts)})
    first, last, responses = traced[0], traced[-1], [result.response for result in traced]
    prefix, suffix = _infer_template(traced)
    exports = [call.export for each in responses for call in (*each.calls, *each.generator_calls)]
    is_stream = any(call.export == NEXT_TOKEN for response in responses for call in response.calls)
    generate_call = _find_generate_call(first.marker, first.response.calls)
    startup = _list_setup_calls(first, first.response.generator_calls)
    inferred = {
        "was_traced": True,
        "marks_answers_as_errors": any(
            output.marked_as_error and abi.get_generation_code(response.calls) == abi.OK
            for response in responses
            if (output := response.rendered_output)
        ),
        "prefix": prefix,
        "suffix": suffix,
        "sampling": _infer_sampling(controls, traced),
        "sampling_export": next(
            (name for name in exports[::-1] if name in SAMPLING_EXPORTS), SAMPLING_EXPORTS[0]
        ),
        "first_tokens": abi.count_requested_tokens([generate_call]) if is_stream and generate_call else None,
        "before_each": tuple(
            call
            for call in _list_setup_calls(last, last.response.calls)
            if call in _list_setup_calls(first, first.response.calls)
            and call.export not in _LIFECYCLE_EXPORTS
            and not any(isinstance(arg, Buffer) for arg in call.args)
        ),
        "other_exports": tuple(sorted({*exports} - {GENERATE, NEXT_TOKEN})),
    }
    if "max_tokens" not in controls.controls:
        inferred["tokens"] = _infer_token_range(traced, is_stream=is_stream)
    inferred["startup"] = tuple(_resolve_buffers(startup, artifacts, read_model))
    return controls.model_copy(update=inferred)


def _infer_template(results: Sequence[ProbeResult]) -> tuple[str, str]:
    templates = set()
    for result in results:
        prefix, prompt, suffix = (result.model_input or "").partition(result.prompt)
        if not prompt:
            raise SubjectError(
                "prompt_rewritten",
                f"the app rewrites its prompt: expected {result.prompt!r} in the module's input, "
                f"got {prefix[-300:]!r}; pass the prompt unchanged",
            )
        templates.add((prefix, suffix))
    if len(templates) > 1:
        listing = " and then ".join(repr("{prompt}".join(template)[:300]) for template in templates)
        raise SubjectError(
            "template_unstable",
            f"the app's chat template changes between prompts ({listing}); "
            "remove the time, counters and random text from it",
        )
    return templates.pop()


def _infer_sampling(controls: Profile, results: Sequence[ProbeResult]) -> Sampling:
    """Return the entered value of each setting that has a control, and the app's value of the others."""
    entered = {name: value for name, value in controls.sampling if name in controls.controls}
    used = [
        state.sampling.model_copy(update=entered) for result in results if (state := result.response.instance)
    ]
    if len({normalize_sampling(sampling) for sampling in used}) > 1:
        raise SubjectError(
            "sampling_unstable",
            "the app's sampling settings change between prompts, so its answers cannot be replayed; "
            "use a fixed seed, or set the selectors of its controls under [ui]",
        )
    is_seed_unused = used[0].is_greedy and "seed" not in entered
    return used[0].model_copy(update={"seed": 1}) if is_seed_unused else used[0]


def _infer_token_range(results: Sequence[ProbeResult], *, is_stream: bool) -> TokenRange:
    generations = [abi.filter_generation_calls(result.response.calls) for result in results]
    limits = {
        abi.count_requested_tokens(calls if is_stream else calls[:1])
        for calls in generations
        if not (is_stream and abi.is_stream_end(calls[-1]))
    } or {_DEFAULT_STREAM_TOKENS}
    if len(limits) > 1:
        # The length of a stream depends on a timeout of the gate, so it is no proof against the source.
        raise (UsageError if is_stream else SubjectError)(
            "token_limit_unstable",
            f"the app's token limit changes between prompts ({sorted(limits)}); "
            "make it constant, or set [ui] max-tokens to the selector of its control",
        )
    return TokenRange(minimum=min(limits), maximum=min(limits))


def _build_load_call(export: str, allocator: str, artifacts: ArtifactManifest) -> Call:
    model = artifacts.model
    buffer = Buffer(sha256=model.sha256, size=model.bytes, path=artifacts.app.model, allocator=allocator)
    return Call(export=export, args=(buffer, model.bytes))


def _resolve_buffers(
    calls: Sequence[Call], artifacts: ArtifactManifest, read_model: ReadModelRange
) -> Iterator[Call]:
    """Yield `calls` with each large buffer located in the served files, so that wasmtime can replay them."""
    paths = {file.sha256: path for path, file in artifacts.files.items()}
    model_offsets: Counter[str] = Counter()

    def resolve_buffer(export: str, arg: Argument) -> Argument:
        if not isinstance(arg, Buffer) or arg.data is not None:
            return arg
        if arg.sha256 in paths:
            return arg.model_copy(update={"path": paths[arg.sha256]})
        offset = model_offsets[export]
        model_offsets[export] += arg.size
        if digest_bytes(read_model(offset, arg.size)) == arg.sha256:
            return arg.model_copy(update={"path": artifacts.app.model, "offset": offset})
        raise SubjectError(
            "startup_input_unknown",
            f"at startup the page passes {arg.size:,} bytes to {export} that are neither a served file nor the "
            "next chunk of the model, so the gate cannot replay the call; serve those bytes as a file",
        )

    for call in calls:
        first = call.args[0] if call.args else None
        if call.export not in artifacts.module.exports:
            continue  # It belongs to another module, which each case reports as a violation.
        if call.export.startswith("load_model") and isinstance(first, Buffer) and len(call.args) == 2:
            # wasmtime gets the declared model, whichever one the page loaded.
            yield _build_load_call(call.export, first.allocator, artifacts)
        else:
            yield Call(export=call.export, args=tuple(resolve_buffer(call.export, arg) for arg in call.args))
