//! Serialises the runtime diagnostics and the build metadata as JSON.

use crate::error::Error;
use crate::model::Model;
use crate::runtime::Runtime;
use crate::sampler::{top_logits, Sampler};
use std::sync::LazyLock;

pub static BUILD_METADATA: LazyLock<String> = LazyLock::new(|| {
    format!(
        "{{\"build_id\":{:?},\"git_commit\":{:?},\"abi_version\":1,\"eval_policy_min_version\":\"1.0.0\",\
         \"prng_id\":\"xorshift64\",\"diagnostics_schema_version\":1}}",
        option_env!("EVAL_GATE_BUILD_ID").unwrap_or("unknown"),
        option_env!("EVAL_GATE_GIT_COMMIT").unwrap_or("unknown"),
    )
});

/// The two timings are always zero: the module has no clock.
pub fn to_json(runtime: &Runtime, error: Option<Error>) -> String {
    let generation = runtime.generation.as_ref();
    let (prompt, answer) = generation.map_or((&[][..], &[][..]), |it| it.tokens.split_at(it.prompt_tokens));
    let logits = generation.map_or(&[][..], |it| &it.logits);
    let top = top_logits(logits, 5);
    let summary = top.first().map_or(String::new(), |(argmax, max)| {
        let min = logits.iter().copied().fold(f32::INFINITY, f32::min);
        format!("min={min:.4}, max={max:.4}, argmax={argmax}")
    });
    let candidates = Vec::from_iter(top.iter().map(|(id, logit)| format!("{id}:{logit:.4}"))).join(", ");
    let prompt_ids = Vec::from_iter(prompt.iter().map(u32::to_string)).join(",");
    let selected = generation.and_then(|it| it.selected).unwrap_or(0);
    let scratch = generation.map_or(0, |it| it.context.peak_scratch_bytes);
    let (prompt_count, answer_count) = (prompt.len(), answer.len());
    let context_length = prompt_count + answer_count;
    let quantization = runtime.model.as_ref().map_or("none", Model::quantization);
    let loaded = runtime.model.is_some();
    let error = error.map_or("ok", Error::message);
    let Sampler { temperature, top_k, top_p, seed, .. } = runtime.sampler;
    format!(
        "{{\"model_load_time_ms\":0,\"tokens_per_second\":0.000,\
         \"prompt_token_count\":{prompt_count},\"generated_token_count\":{answer_count},\
         \"peak_scratch_arena_usage\":{scratch},\"kv_cache_length\":{context_length},\
         \"active_quantization_mode\":\"{quantization}\",\"model_loaded\":{loaded},\
         \"last_error\":\"{error}\",\"tokenizer_output\":\"{prompt_ids}\",\
         \"logits_summary\":\"{summary}\",\"selected_next_token\":{selected},\
         \"top_k_candidates\":\"{candidates}\",\"sampling_temperature\":{temperature:.3},\
         \"sampling_top_k\":{top_k},\"sampling_top_p\":{top_p:.3},\"sampling_seed\":{seed}}}"
    )
}
