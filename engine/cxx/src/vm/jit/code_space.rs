//! Cranelift, and the memory that its code runs from. No page is writable and executable at once.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use memmap2::{Mmap, MmapMut};
use std::num::NonZeroUsize;

const CHUNK_BYTES: usize = 128 << 10;
const MAX_CHUNKS: usize = 1024;
const ALIGNMENT: usize = 32;

pub(super) struct Compiler {
    isa: OwnedTargetIsa,
    context: Context,
    builder: FunctionBuilderContext,
    chunks: Vec<Mmap>,
    /// Of the last chunk.
    used: usize,
}

impl Compiler {
    /// `None` on another host than x86-64, or if the system allows no new executable memory.
    pub fn new() -> Option<Box<Compiler>> {
        // Other processors need their instruction caches flushed.
        if !cfg!(all(target_arch = "x86_64", unix)) {
            return None;
        }
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        for (name, value) in [("opt_level", "speed"), ("unwind_info", "false"), ("enable_verifier", verifies)]
        {
            flags.set(name, value).ok()?;
        }
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        let (context, builder) = (Context::new(), FunctionBuilderContext::new());
        Some(Box::new(Compiler { isa, context, builder, chunks: vec![new_chunk(0)?], used: 0 }))
    }

    /// Gives the address of the function that `build` makes.
    pub fn compile(
        &mut self,
        build: impl FnOnce(&mut FunctionBuilder) -> Option<()>,
    ) -> Option<NonZeroUsize> {
        if self.chunks.len() >= MAX_CHUNKS {
            return None;
        }
        self.context.clear();
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder);
        if build(&mut builder).is_none() {
            self.builder = FunctionBuilderContext::new();
            return None;
        }
        builder.seal_all_blocks();
        builder.finalize(self.isa.frontend_config());
        let compiled = self.context.compile(&*self.isa, &mut ControlPlane::default());
        debug_assert!(compiled.is_ok(), "{:?}", compiled.err());
        let code = compiled.ok().filter(|code| code.buffer.relocs().is_empty())?.code_buffer();
        if self.used + code.len() > self.chunks.last()?.len() {
            self.chunks.push(new_chunk(code.len())?);
            self.used = 0;
        }
        // A failure here unmaps code that is in use, so there is no going on.
        let mut chunk = self.chunks.pop()?.make_mut().expect("the code's memory can be made writable");
        chunk[self.used..][..code.len()].copy_from_slice(code);
        let address = chunk.as_ptr() as usize + self.used;
        self.chunks.push(chunk.make_exec().expect("the code's memory has been executable before"));
        self.used += code.len().next_multiple_of(ALIGNMENT);
        NonZeroUsize::new(address)
    }
}

fn new_chunk(least: usize) -> Option<Mmap> {
    MmapMut::map_anon(least.max(CHUNK_BYTES)).and_then(MmapMut::make_exec).ok()
}
