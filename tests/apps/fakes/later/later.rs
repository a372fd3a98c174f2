//! The later runtime's additions: more exports, graph activation, and decoding rules.

use crate::error::{require, Error};
use crate::{alloc, borrow_input, dealloc, load_model, run_operation, set_sampling_config};
use std::cell::Cell;

thread_local! {
    pub static IS_ACTIVE: Cell<bool> = const { Cell::new(false) };
    static PENALTY: Cell<f32> = const { Cell::new(1.0) };
    static UNDIGESTED: Cell<usize> = const { Cell::new(0) };
}

/// For the byte tokenizer, whose specials are 256 to 259 with EOS at 257.
pub fn apply_decoding_rules(logits: &mut [f32], generated: &[u32], budget: usize) {
    let mut recent = generated[generated.len().saturating_sub(64)..].to_vec();
    recent.sort_unstable();
    recent.dedup();
    for id in recent {
        let logit = &mut logits[id as usize];
        *logit = if *logit > 0.0 { *logit / PENALTY.get() } else { *logit * PENALTY.get() };
    }
    let mut masked: Vec<u32> = (0..32).filter(|id| ![10, 13].contains(id)).chain([256, 258, 259]).collect();
    if let [.., first, second] = generated {
        masked.extend((first == second).then_some(first));
    }
    masked.extend((generated.len() < budget.min(4)).then_some(257));
    for id in masked {
        logits[id as usize] = f32::NEG_INFINITY;
    }
}

#[no_mangle]
pub extern "C" fn alloc_model(length: usize) -> *mut u8 {
    alloc(std::hint::black_box(length))
}

#[no_mangle]
pub unsafe extern "C" fn load_model_owned(pointer: *mut u8, length: usize) -> u32 {
    IS_ACTIVE.set(false);
    let code = load_model(pointer, length);
    dealloc(pointer, length);
    code
}

#[no_mangle]
pub extern "C" fn set_sampling_config_v2(temperature: f32, top_k: u32, top_p: f32, seed: u32, penalty: f32) -> u32 {
    PENALTY.set(penalty);
    set_sampling_config(temperature, top_k, top_p, seed)
}

#[no_mangle]
pub extern "C" fn begin_artifact_digest(length: usize) -> u32 {
    UNDIGESTED.set(length);
    run_operation(|_| Ok("digest begun".into()))
}

#[no_mangle]
pub unsafe extern "C" fn update_artifact_digest(pointer: *const u8, length: usize) -> u32 {
    UNDIGESTED.set(UNDIGESTED.get().wrapping_sub(length));
    run_operation(|_| borrow_input(pointer, length).map(|_| "digest updated".into()))
}

#[no_mangle]
pub extern "C" fn finish_artifact_digest() -> u32 {
    run_operation(|_| require(UNDIGESTED.get() == 0, Error::InvalidLength).map(|()| "digest finished".into()))
}

#[no_mangle]
pub unsafe extern "C" fn validate_composition_graph(graph: *const u8, length: usize, sha: *const u8, sha_length: usize) -> u32 {
    run_operation(|_| {
        require(borrow_input(graph, length)?.starts_with(b"ACG1"), Error::InvalidMagic)?;
        require(borrow_input(sha, sha_length)?.len() == 32 && UNDIGESTED.get() == 0, Error::InvalidLength)?;
        Ok("graph valid".into())
    })
}

#[no_mangle]
pub unsafe extern "C" fn activate_composition_graph(graph: *const u8, length: usize, sha: *const u8, sha_length: usize) -> u32 {
    let code = validate_composition_graph(graph, length, sha, sha_length);
    IS_ACTIVE.set(code == 0);
    code
}

#[no_mangle]
pub unsafe extern "C" fn calculate(pointer: *const u8, length: usize) -> u32 {
    run_operation(|_| {
        let text = String::from_utf8_lossy(borrow_input(pointer, length)?).into_owned();
        Ok(text.split(" + ").filter_map(|term| term.parse::<u64>().ok()).sum::<u64>().to_string())
    })
}
