//! Wasmtime's C API, and the few functions that it lacks. `../additions.h` declares them and gives their contracts.

mod bulk;
mod checkpoints;
mod names;
mod segments;
mod state;

pub use wasmtime_c_api::*;

use std::alloc::{GlobalAlloc, Layout};
use std::future::{Future, poll_fn};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroUsize;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Arc;
use std::task::Poll;
use wasmparser::{Validator, WasmFeatures};
use wasmtime::{
    Config, CustomCodeMemory, Engine, Instance, Module, OperatorCost, ResourceLimiterAsync, Result, Trap, ensure,
};

// The C API's types each wrap one private field, so the functions below take that field in their place.
const _: () = {
    assert!(size_of::<wasm_config_t>() == size_of::<Config>());
    assert!(size_of::<wasm_engine_t>() == size_of::<Engine>());
    assert!(size_of::<wasmtime_module_t>() == size_of::<Module>());
    assert!(size_of::<wasmtime_store_t>() == size_of::<WasmtimeStore>());
    assert!(size_of::<wasmtime_call_future_t>() == size_of::<CallFuture>());
};
type CallFuture<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;
type Failure = Option<Box<wasmtime_error_t>>;

/// What core modules may use. The validator and the compiler share this, so they cannot disagree.
const CORE_FEATURES: WasmFeatures = WasmFeatures::WASM2
    .difference(WasmFeatures::GC_TYPES)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::MULTI_MEMORY)
    .union(WasmFeatures::RELAXED_SIMD)
    .union(WasmFeatures::TAIL_CALL);

const TRACE_FRAMES_MAX: usize = 24;

fn failure(outcome: Result<()>) -> Failure {
    outcome.err().map(|error| Box::new(error.into()))
}

unsafe extern "C" {
    fn heap_alloc_reserved(bytes: usize, alignment: usize) -> *mut u8;
    fn heap_extend(block: *mut u8, bytes: usize) -> bool;
    fn heap_free(block: *mut u8);
}

struct EnclaveHeap;

#[global_allocator]
static HEAP: EnclaveHeap = EnclaveHeap;

unsafe impl GlobalAlloc for EnclaveHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { heap_alloc_reserved(layout.size(), layout.align()) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { self.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        unsafe { heap_free(block) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        unsafe {
            if heap_extend(block, bytes) {
                return block;
            }
            let moved = heap_alloc_reserved(bytes, layout.align());
            ptr::copy_nonoverlapping(block, moved, layout.size().min(bytes));
            heap_free(block);
            moved
        }
    }
}

struct CodePages {
    page_bytes: usize,
    protect: extern "C" fn(*const u8, usize, bool) -> bool,
}

impl CustomCodeMemory for CodePages {
    fn required_alignment(&self) -> usize {
        self.page_bytes
    }

    fn publish_executable(&self, code: *const u8, len: usize) -> Result<()> {
        ensure!((self.protect)(code, len, true), "cannot make the code executable");
        Ok(())
    }

    fn unpublish_executable(&self, code: *const u8, len: usize) -> Result<()> {
        ensure!((self.protect)(code, len, false), "cannot make the code's pages writable");
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cloister_config_finish(
    config: &mut Config,
    page_bytes: usize,
    protect: extern "C" fn(*const u8, usize, bool) -> bool,
) {
    // These call into Wasmtime even when they grow nothing, and take hundreds of times as long as other operators.
    let costs = OperatorCost { MemoryGrow: u8::MAX, TableGrow: u8::MAX, ..OperatorCost::new() };
    config
        .operator_cost(costs)
        .with_custom_code_memory(Some(Arc::new(CodePages { page_bytes, protect })))
        .wasm_features(WasmFeatures::all(), false)
        .wasm_features(CORE_FEATURES, true)
        .guard_before_linear_memory(false)
        .wasm_backtrace_max_frames(NonZeroUsize::new(TRACE_FRAMES_MAX))
        .generate_address_map(false)
        .debug_symbols(false);
}

#[unsafe(no_mangle)]
pub extern "C" fn cloister_engine_settings_hash(engine: &Engine) -> u64 {
    let mut hasher = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    hasher.finish()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cloister_validate(wasm: *const u8, len: usize, allows_proposals: bool) -> Failure {
    let features = if allows_proposals { WasmFeatures::all() } else { CORE_FEATURES | WasmFeatures::COMPONENT_MODEL };
    let outcome = Validator::new_with_features(features).validate_all(unsafe { slice::from_raw_parts(wasm, len) });
    failure(outcome.map(drop).map_err(Into::into))
}

fn rewrite(wasm: &[u8]) -> Result<Vec<u8>> {
    checkpoints::add(&state::export(&bulk::cut(&segments::cut(wasm)?)?)?)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cloister_module_compile(
    engine: &Engine,
    wasm: *const u8,
    len: usize,
    out: &mut wasm_byte_vec_t,
) -> Failure {
    let wasm = rewrite(unsafe { slice::from_raw_parts(wasm, len) });
    failure(wasm.and_then(|wasm| engine.precompile_module(&wasm)).map(|code| out.set_buffer(code)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cloister_module_load(
    engine: &Engine,
    code: NonNull<u8>,
    len: usize,
    out: &mut *mut Module,
) -> Failure {
    let module = unsafe { Module::deserialize_raw(engine, NonNull::slice_from_raw_parts(code, len)) };
    failure(module.map(|module| *out = Box::into_raw(Box::new(module))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cloister_instance_new_async<'a>(
    store: WasmtimeStoreContextMut<'a>,
    module: &'a Module,
    imports: NonNull<&wasmtime_extern_t>,
    import_count: usize,
    out: &'a mut Instance,
    trap: &'a mut *mut wasm_trap_t,
    error: &'a mut Failure,
) -> Box<CallFuture<'a>> {
    let imports = unsafe { slice::from_raw_parts(imports.as_ptr(), import_count) };
    let imports: Vec<_> = imports.iter().map(|import| unsafe { import.to_extern() }).collect();
    Box::new(Box::pin(async move {
        match Instance::new_async(store, module, &imports).await {
            Ok(instance) => *out = instance,
            Err(cause) => match cause.downcast_ref::<Trap>() {
                Some(&code) => *trap = Box::into_raw(unsafe { wasmtime_trap_new_code(code as u8) }),
                None => *error = failure(Err(cause)),
            },
        }
    }))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cloister_state_capture(
    store: WasmtimeStoreContextMut<'_>,
    instances: NonNull<Instance>,
    count: usize,
) -> Option<Box<state::State>> {
    state::State::capture(store, unsafe { slice::from_raw_parts(instances.as_ptr(), count) }).map(Box::new)
}

#[unsafe(no_mangle)]
pub extern "C" fn cloister_state_restore(state: &state::State, store: WasmtimeStoreContextMut<'_>, has_shrunk: bool) {
    state.restore(store, has_shrunk);
}

#[unsafe(no_mangle)]
pub extern "C" fn cloister_state_delete(_state: Option<Box<state::State>>) {}

#[repr(C)]
pub enum Verdict {
    Refuse,
    Allow,
    AskAgain,
}

#[repr(C)]
pub struct Limiter {
    memory_growing: extern "C" fn(usize, usize) -> Verdict,
    table_growing: extern "C" fn(usize, usize) -> bool,
}

#[async_trait::async_trait]
impl ResourceLimiterAsync for Limiter {
    async fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        let ask = poll_fn(|_| match (self.memory_growing)(current, desired) {
            Verdict::Refuse => Poll::Ready(false),
            Verdict::Allow => Poll::Ready(true),
            Verdict::AskAgain => Poll::Pending,
        });
        Ok(maximum.is_none_or(|maximum| desired <= maximum) && ask.await)
    }

    async fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        Ok(maximum.is_none_or(|maximum| desired <= maximum) && (self.table_growing)(current, desired))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cloister_store_limiter(store: &mut WasmtimeStore, limiter: *mut Limiter) {
    // A raw pointer is not Send, though the enclave has one thread.
    let address = limiter.expose_provenance();
    store.limiter_async(move |_| unsafe { &mut *ptr::with_exposed_provenance_mut::<Limiter>(address) });
}
