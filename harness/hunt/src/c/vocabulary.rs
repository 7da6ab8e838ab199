//! The types, builtins and constants that C can use under one set of flags, as the compiler and the port give them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use insnfuzz_backend::Engine;
use insnfuzz_oracle::Compiler;
use insnfuzz_oracle::builtins::{Declared, Signature, TypeShape};
use insnfuzz_rtl::{Mode, ModeClass, Modes};

use super::types::Type;

/// The compiler is asked which of these it has. Of two with one mode, the first is used.
const SCALARS: [&str; 22] = [
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
    "long long",
    "unsigned long long",
    "__int128",
    "unsigned __int128",
    "float",
    "double",
    "long double",
    "_Float16",
    "__bf16",
    "_Float128",
    "__float80",
    "_Decimal32",
    "_Decimal64",
    "_Decimal128",
];
/// Generic builtins that a port may expand, although no optab has their name.
const EXPANDED_BUILTINS: [&str; 20] = [
    "__atomic_",
    "__sync_",
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "strcmp",
    "strncmp",
    "strlen",
    "alloca",
    "ceil",
    "popcount",
    "clz",
    "ctz",
    "bswap",
    "round",
    "rint",
    "clear_cache",
    "frame_address",
    "return_address",
];

#[derive(Debug)]
pub struct Builtin {
    pub name: String,
    pub result: Type,
    pub parameters: Vec<Type>,
    pub is_targets: bool,
}

/// Each list has the builtins that differ only in their types.
pub type Families = Vec<Vec<Rc<Builtin>>>;

#[derive(Clone, Default)]
pub struct Vocabulary {
    /// The pragmas that declare intrinsics.
    pub preamble: String,
    /// With the names of their modes.
    pub scalars: Vec<(Type, String)>,
    /// Those that the port moves as a whole.
    pub vectors: Vec<Type>,
    pub target_builtins: Families,
    pub generic_builtins: Families,
    pub by_result: BTreeMap<Type, Vec<Rc<Builtin>>>,
    /// The integers that the port's predicates compare with.
    pub constants: Vec<i64>,
    pub constraints: Vec<String>,
    /// The optabs that have a pattern under the flags, with its mode.
    pub operations: BTreeMap<String, Vec<Mode>>,
    pub modes: std::sync::Arc<Modes>,
}

impl Vocabulary {
    /// Without an engine, it has what the compiler alone can tell.
    pub fn new(
        compiler: &Compiler,
        flags: &[String],
        engine: Option<&mut Engine>,
    ) -> insnfuzz_oracle::Result<Vocabulary> {
        let probes = SCALARS
            .iter()
            .enumerate()
            .map(|(number, name)| format!("void f{number} ({name} x) {{ x = x + x; }}\n"));
        let declared = compiler.declared(flags, &probes.collect::<String>())?;
        let (types, mut words) = (spelled_types(&declared), Vocabulary::default());
        for &number in declared.functions.iter().filter_map(|probe| probe.parameters.first()) {
            words.scalars.extend(types[number].clone().map(|ty| (ty, declared.types[number].mode.clone())));
        }
        if let Some(engine) = engine {
            words.learn_port(engine);
        }
        let is_expanded = |signature: &&Signature| {
            let name = signature.name.strip_prefix("__builtin_").unwrap_or(&signature.name);
            let is_named_by = |optab: &String| optab.len() > 2 && name.starts_with(optab.as_str());
            signature.name.starts_with("__")
                && !name.contains("_chk")
                && (EXPANDED_BUILTINS.iter().any(|part| name.contains(part))
                    || words.operations.keys().any(is_named_by))
        };
        let generic = families(declared.generic_builtins.iter().filter(is_expanded), &types, false);
        Ok(words.with_builtins(families(declared.target_builtins.iter(), &types, true), generic))
    }

    /// The same types with only the builtins that some pragmas add. `None` if they add none under the flags.
    pub fn with_intrinsics(
        &self,
        compiler: &Compiler,
        flags: &[String],
        preamble: &str,
    ) -> Option<Vocabulary> {
        let declared = compiler.declared(flags, preamble).ok()?;
        let known: BTreeSet<&str> =
            self.target_builtins.iter().flatten().map(|builtin| builtin.name.as_str()).collect();
        let added =
            declared.target_builtins.iter().filter(|signature| !known.contains(signature.name.as_str()));
        let added = Some(families(added, &spelled_types(&declared), true)).filter(|added| added.len() > 1)?;
        Some(Vocabulary { preamble: preamble.into(), ..self.clone() }.with_builtins(added, Vec::new()))
    }

    fn with_builtins(self, target_builtins: Families, generic_builtins: Families) -> Vocabulary {
        let mut by_result = BTreeMap::<Type, Vec<_>>::new();
        for builtin in target_builtins.iter().chain(&generic_builtins).flatten() {
            by_result.entry(builtin.result.clone()).or_default().push(builtin.clone());
        }
        Vocabulary { target_builtins, generic_builtins, by_result, ..self }
    }

    fn learn_port(&mut self, engine: &mut Engine) {
        let port = engine.port.clone();
        self.modes = engine.rtl.modes().clone();
        for entry in port
            .optabs()
            .entries()
            .iter()
            .filter(|entry| matches!(engine.false_clause(entry.icode), Ok(None)))
        {
            self.operations
                .entry(port.optabs().get(entry.optab).name.clone())
                .or_default()
                .push(entry.modes[0]);
        }
        let moved =
            self.operations.get("mov").into_iter().flatten().filter_map(|&mode| self.of_mode(mode, true));
        self.vectors = moved.filter(|ty| ty.lanes().is_some()).collect::<BTreeSet<_>>().into_iter().collect();
        let predicates = port.md.predicates.keys().filter_map(|name| port.predicate(name));
        let constants: BTreeSet<i64> = predicates.flat_map(|id| engine.predicate_constants(id)).collect();
        self.constants = constants.into_iter().filter(|constant| constant.unsigned_abs() > 64).collect();
        self.constraints = port.md.constraints.keys().filter(|name| name.len() < 5).cloned().collect();
    }

    /// The nearest that the compiler has.
    pub fn integer(&self, bits: u32, is_signed: bool) -> Type {
        let integers =
            self.scalars.iter().map(|(ty, _)| ty).filter(|ty| ty.is_integer() && ty.is_signed() == is_signed);
        integers.min_by_key(|ty| (ty.bits() < bits, ty.bits().abs_diff(bits))).cloned().unwrap_or(Type::Void)
    }

    pub fn int(&self) -> Type {
        self.integer(32, true)
    }

    /// Integers of the size and lanes of `ty`.
    pub fn integer_like(&self, ty: &Type, is_signed: bool) -> Type {
        ty.with_element(&self.integer(ty.element().bits(), is_signed))
    }

    /// A scalable vector is taken at its least size.
    pub fn of_mode(&self, mode: Mode, is_signed: bool) -> Option<Type> {
        let info = self.modes.get(mode)?;
        match info.class {
            ModeClass::VectorInt | ModeClass::VectorFloat => {
                let lanes = u32::try_from(info.nunits.0)
                    .ok()
                    .filter(|lanes| lanes.is_power_of_two() && *lanes <= 256)?;
                Some(self.of_mode(info.inner, is_signed)?.vector(lanes))
            }
            _ => {
                let fits = |(ty, name): &&(Type, String)| {
                    *name == info.name && (ty.is_float() || ty.is_signed() == is_signed)
                };
                self.scalars.iter().find(fits).map(|(ty, _)| ty.clone())
            }
        }
    }

    /// The builtins whose names share the longest run of letters with one of `names`.
    pub fn builtins_like(&self, names: &[String]) -> Vec<Rc<Builtin>> {
        let letters = |name: &str| name.bytes().filter(u8::is_ascii_alphabetic).collect::<Vec<_>>();
        let names: Vec<Vec<u8>> = names.iter().map(|name| letters(name)).collect();
        let likeness = |family: &[Rc<Builtin>]| {
            let own = letters(family[0].name.trim_start_matches("__builtin_"));
            names.iter().map(|name| longest_common_run(name, &own)).max().unwrap_or(0)
        };
        let rated: Vec<_> = self
            .target_builtins
            .iter()
            .chain(&self.generic_builtins)
            .map(|family| (likeness(family), family))
            .collect();
        let best = rated.iter().map(|(likeness, _)| *likeness).max().unwrap_or(0).max(3);
        rated
            .into_iter()
            .filter(|(likeness, _)| *likeness == best)
            .flat_map(|(_, family)| family.clone())
            .collect()
    }
}

fn longest_common_run(a: &[u8], b: &[u8]) -> usize {
    let run = |i: usize, j: usize| a[i..].iter().zip(&b[j..]).take_while(|(x, y)| x == y).count();
    (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| run(i, j))).max().unwrap_or(0)
}

/// A port has a few hundred operations, and each for up to thousands of types.
fn families<'a>(
    signatures: impl Iterator<Item = &'a Signature>,
    types: &[Option<Type>],
    is_targets: bool,
) -> Families {
    let typed = |signature: &Signature| {
        let parameters =
            signature.parameters.iter().map(|&number| types[number].clone()).collect::<Option<_>>()?;
        Some(Rc::new(Builtin {
            name: signature.name.clone(),
            result: types[signature.result].clone()?,
            parameters,
            is_targets,
        }))
    };
    let mut families = BTreeMap::<String, Vec<_>>::new();
    for builtin in signatures.filter_map(typed) {
        let mut words = builtin.name.split('_').filter(|word| !word.is_empty() && *word != "builtin").skip(1);
        let operation: String =
            words.next().unwrap_or(&builtin.name).chars().filter(char::is_ascii_alphabetic).collect();
        let form =
            words.next().filter(|word| word.chars().all(|c| c.is_ascii_alphabetic())).unwrap_or_default();
        families.entry(operation + form).or_default().push(builtin);
    }
    families.into_values().collect()
}

/// `None` for a type that C cannot write.
fn spelled_types(declared: &Declared) -> Vec<Option<Type>> {
    let mut types: Vec<Option<Type>> = Vec::new();
    for ty in &declared.types {
        let name = Some(&ty.name).filter(|name| !name.is_empty()).map(|name| Rc::from(tidied(name)));
        types.push(match ty.shape {
            TypeShape::Void => Some(Type::Void),
            TypeShape::Integer { bits, is_signed } => {
                let is_alike = |known: &&Type| {
                    known.is_integer() && known.bits() == bits && known.is_signed() == is_signed
                };
                name.map(|name| Type::Integer { name, bits, is_signed })
                    .or_else(|| types.iter().flatten().find(is_alike).cloned())
            }
            TypeShape::Float { bits } => name.map(|name| Type::Float { name, bits }),
            TypeShape::Pointer(target) => Some(types[target].as_ref().unwrap_or(&Type::Void).pointer()),
            TypeShape::Vector { element, lanes } => {
                types[element].as_ref().map(|element| element.vector(lanes))
            }
            // The flags leave such a type without a mode, and any use of it fails in its own way.
            TypeShape::Other if ty.mode == "BLK" => None,
            TypeShape::Other => name.map(Type::Opaque),
        });
    }
    types
}

/// GCC says `long unsigned int`.
fn tidied(name: &str) -> String {
    let mut words: Vec<&str> = name.split(' ').filter(|word| *word != "int" || name == "int").collect();
    words.sort_by_key(|word| *word != "unsigned");
    words.join(" ")
}
