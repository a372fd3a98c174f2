//! A small Llama runtime behind TinyRustLM's WebAssembly interface.

mod attention;
mod diagnostics;
mod error;
mod forward;
mod generate;
mod header;
mod kernels;
mod matmul;
mod merges;
mod model;
mod reader;
mod rope;
mod runtime;
mod sampler;
mod tensor;
mod tokenizer;

use error::{require, Error, Result};
use runtime::Runtime;
use sampler::Sampler;
use std::alloc::Layout;
use std::cell::RefCell;

/// A model is copied while it loads, and both copies must fit in a 4 GiB memory.
const MAX_ALLOCATION: usize = 3 << 29;

thread_local! {
    static RUNTIME: RefCell<Option<Runtime>> = const { RefCell::new(None) };
    static RESULT: RefCell<String> = const { RefCell::new(String::new()) };
    static DIAGNOSTICS: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs an operation, publishes its result and the diagnostics, and returns its code.
fn run_operation(operation: impl FnOnce(&mut Runtime) -> Result<String>) -> u32 {
    RUNTIME.with_borrow_mut(|runtime| {
        let outcome = runtime.as_mut().ok_or(Error::ModelNotLoaded).and_then(operation);
        let error = outcome.as_ref().err().copied();
        DIAGNOSTICS.set(diagnostics::to_json(runtime.as_ref().unwrap_or(&Runtime::EMPTY), error));
        RESULT.set(outcome.unwrap_or_else(|error| error.message().into()));
        error.map_or(0, |error| error as u32)
    })
}

unsafe fn borrow_input<'a>(pointer: *const u8, length: usize) -> Result<&'a [u8]> {
    require(!pointer.is_null(), Error::NullPointer)?;
    require((1..=MAX_ALLOCATION).contains(&length), Error::InvalidLength)?;
    Ok(std::slice::from_raw_parts(pointer, length))
}

fn buffer_layout(length: usize) -> Option<Layout> {
    Layout::array::<u8>(length).ok().filter(|_| (1..=MAX_ALLOCATION).contains(&length))
}

#[no_mangle]
pub extern "C" fn alloc(length: usize) -> *mut u8 {
    // SAFETY: the layout is never empty.
    buffer_layout(length).map_or(std::ptr::null_mut(), |layout| unsafe { std::alloc::alloc(layout) })
}

/// # Safety
/// `pointer` must be null or come from `alloc(length)`.
#[no_mangle]
pub unsafe extern "C" fn dealloc(pointer: *mut u8, length: usize) {
    if let Some(layout) = buffer_layout(length).filter(|_| !pointer.is_null()) {
        std::alloc::dealloc(pointer, layout);
    }
}

#[no_mangle]
pub extern "C" fn init_runtime() -> u32 {
    RUNTIME.set(Some(Runtime::EMPTY));
    run_operation(|_| Ok("runtime initialized".into()))
}

/// # Safety
/// `pointer` must be null or point to `length` bytes.
#[no_mangle]
pub unsafe extern "C" fn load_model(pointer: *const u8, length: usize) -> u32 {
    run_operation(|runtime| runtime.load_model(borrow_input(pointer, length)))
}

#[no_mangle]
pub extern "C" fn set_sampling_config(temperature: f32, top_k: u32, top_p: f32, seed: u32) -> u32 {
    run_operation(|runtime| {
        runtime.sampler = Sampler::new(temperature, top_k, top_p, seed)?;
        Ok("sampling configured".into())
    })
}

/// # Safety
/// `pointer` must be null or point to `length` bytes.
#[no_mangle]
pub unsafe extern "C" fn generate(pointer: *const u8, length: usize, max_new_tokens: usize) -> u32 {
    run_operation(|runtime| runtime.generate(borrow_input(pointer, length), max_new_tokens))
}

#[no_mangle]
pub extern "C" fn generate_next_token() -> u32 {
    run_operation(Runtime::generate_next_token)
}

#[no_mangle]
pub extern "C" fn reset_context() -> u32 {
    run_operation(Runtime::reset_context)
}

#[no_mangle]
pub extern "C" fn free_model() -> u32 {
    run_operation(Runtime::free_model)
}

#[no_mangle]
pub extern "C" fn last_result_ptr() -> *const u8 {
    RESULT.with_borrow(|text| text.as_ptr())
}

#[no_mangle]
pub extern "C" fn last_result_len() -> usize {
    RESULT.with_borrow(String::len)
}

#[no_mangle]
pub extern "C" fn get_diagnostics_ptr() -> *const u8 {
    DIAGNOSTICS.with_borrow(|text| text.as_ptr())
}

#[no_mangle]
pub extern "C" fn get_diagnostics_len() -> usize {
    DIAGNOSTICS.with_borrow(String::len)
}

#[no_mangle]
pub extern "C" fn build_metadata_ptr() -> *const u8 {
    diagnostics::BUILD_METADATA.as_ptr()
}

#[no_mangle]
pub extern "C" fn build_metadata_len() -> usize {
    diagnostics::BUILD_METADATA.len()
}
