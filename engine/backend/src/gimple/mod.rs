//! Functions from the real compiler: their trees in the evaluator's memory, and the expansion of their statements.

mod expand;

use insnfuzz_cxx::{Evaluate, Host, UNKNOWN_POINTER};
use insnfuzz_gimple::{Function, Object, ObjectId};
use insnfuzz_rtl::Phase;
use rustc_hash::FxHashMap;

pub use expand::Expander;

use crate::helper::Helper;
use crate::{Engine, Fault};

/// What the prelude's `__remember` has noted since a function was loaded.
pub(crate) type Notes = FxHashMap<[u64; 2], u64>;

/// Where the value of an `INTEGER_CST` starts: after the code with its flags, and the type.
const INTEGER_VALUE: usize = 16;

/// A function whose objects the C++ can use, until the next query begins.
pub struct Loaded {
    addresses: FxHashMap<ObjectId, u64>,
}

impl Loaded {
    /// As C++ takes a `tree` or a `gimple *`. What was not exported cannot be followed.
    pub fn address(&self, object: ObjectId) -> u64 {
        self.addresses.get(&object).copied().unwrap_or(UNKNOWN_POINTER)
    }

    fn with_pointers(&self, object: &Object, bytes: &mut Vec<u8>) {
        bytes.clone_from(&object.bytes);
        for pointer in &object.pointers {
            let address = pointer.target.map_or(UNKNOWN_POINTER, |target| self.address(target));
            if let Some(place) =
                bytes.get_mut(pointer.offset as usize..).and_then(|rest| rest.first_chunk_mut())
            {
                *place = (address + u64::from(pointer.addend)).to_le_bytes();
            }
        }
    }
}

impl Engine {
    /// Begins a query in which `function` is the current one, and GCC's common trees are those of its file.
    pub fn load_function(&mut self, function: &Function) -> Result<Loaded, Fault> {
        self.prepare_to_emit()?;
        self.load_trees(function)
    }

    /// The same for one who will emit no insns, which spares setting the middle end up.
    pub fn load_trees(&mut self, function: &Function) -> Result<Loaded, Fault> {
        self.begin(Phase::BeforeReload)?;
        self.emitter.notes.clear();
        let allocate = |(&id, object): (&ObjectId, &std::sync::Arc<Object>)| {
            Ok((id, self.checked(|engine| engine.machine().allocate(object.bytes.len()))?))
        };
        let loaded =
            Loaded { addresses: function.objects.iter().map(allocate).collect::<Result<_, Fault>>()? };
        let mut bytes = Vec::new();
        for (&id, object) in &function.objects {
            loaded.with_pointers(object, &mut bytes);
            self.checked(|engine| engine.write_bytes(loaded.address(id), &bytes))?;
            if object.code == "integer_cst"
                && let Some((ty, &value)) =
                    object.ty.zip(bytes.get(INTEGER_VALUE..).and_then(|rest| rest.first_chunk()))
            {
                self.emitter
                    .notes
                    .insert([loaded.address(ty), u64::from_le_bytes(value)], loaded.address(id));
            }
        }
        self.call(Helper::EnterFacts, &[loaded.address(function.facts)])?;
        Ok(loaded)
    }
}
