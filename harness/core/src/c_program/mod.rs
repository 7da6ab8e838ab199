//! Turns bytes into a C program that makes a back end emit many kinds of insn.
//!
//! The program is run as it is written: each expression is made with its value, and one that would be undefined is
//! replaced. So its behaviour is defined, and its result is known, on any target with a 32-bit `int`. It includes no
//! header. With `-ffreestanding` it needs only libgcc, and the `memcpy`, `memmove` and `memset` that GCC may call.

mod expression;
mod source;
mod statement;
mod storage;
mod value;
mod vector;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use arbitrary::Unstructured;
use insnfuzz_rtl::Arena;

pub use self::source::ProgramSource;
use self::storage::{ARRAY_LENGTH, Global, Place, State};
use self::value::{BOOL, FLOAT_UNIT, FLOATS, INTEGERS, Type, Value, WIDE};
use crate::generate::Stream;

/// More than a function takes on average.
pub const BYTES_PER_FUNCTION: usize = 256;

const MIX: u64 = 0x100_0000_01b3;
const PREAMBLE: &str = "\
typedef _Bool u1; typedef signed char i8; typedef unsigned char u8; typedef short i16; typedef unsigned short u16;
typedef int i32; typedef unsigned u32; typedef long long i64; typedef unsigned long long u64;
typedef float f32; typedef double f64; typedef long double fld;
#ifdef __SIZEOF_INT128__
typedef __int128 i128; typedef unsigned __int128 u128;
#endif
#ifdef __FLT16_MAX__
typedef _Float16 f16;
#else
typedef float f16;
#endif
#if __STDC_HOSTED__
#define THREAD __thread
#define TRUNC(s, x) __builtin_trunc##s (x)
#define FLOOR(s, x) __builtin_floor##s (x)
#define FMIN(s, x, y) __builtin_fmin##s (x, y)
#define FMAX(s, x, y) __builtin_fmax##s (x, y)
#define FMA(s, x, y, z) __builtin_fma##s (x, y, z)
#else
#define THREAD
#define TRUNC(s, x) (i64) (x)
#define FLOOR(s, x) ((i64) (x) - ((x) < (i64) (x)))
#define FMIN(s, x, y) ((x) < (y) ? (x) : (y))
#define FMAX(s, x, y) ((x) > (y) ? (x) : (y))
#define FMA(s, x, y, z) ((x) * (y) + (z))
#endif
";

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// There are fewer if the bytes run out.
    pub functions: usize,
    pub has_int128: bool,
    pub has_floats: bool,
}

impl Shape {
    /// For the target whose RTL `arena` holds.
    pub fn for_target(arena: &Arena, functions: usize) -> Shape {
        let has_int128 = arena.modes().info(arena.registers().pointer_mode).size.0 >= 8;
        Shape { functions, has_int128, has_floats: true }
    }
}

pub struct Program {
    /// Its `u64 run (void)` calls each function once, and returns a hash of their results and of all variables.
    /// Its `main` returns 0 if that is `checksum`.
    pub text: String,
    pub checksum: u64,
    /// Without `run`, `main` and the hash.
    pub functions: usize,
}

/// The same seed gives the same program.
pub fn from_seed(seed: u64, shape: Shape) -> Program {
    part_from_seed(seed, shape, &|_| true)
}

/// The same program with only some of its functions, by number. The others have no effect.
pub fn part_from_seed(seed: u64, shape: Shape, is_kept: &dyn Fn(usize) -> bool) -> Program {
    let mut bytes = vec![0; BYTES_PER_FUNCTION * (shape.functions + 16)];
    Stream::new(seed).fill(&mut bytes);
    generate_part(&mut Unstructured::new(&bytes), shape, is_kept)
}

pub fn generate(bytes: &mut Unstructured, shape: Shape) -> Program {
    generate_part(bytes, shape, &|_| true)
}

fn generate_part(bytes: &mut Unstructured, shape: Shape, is_kept: &dyn Fn(usize) -> bool) -> Program {
    let mut writer = Writer {
        bytes,
        shape,
        declarations: String::new(),
        text: String::new(),
        globals: BTreeMap::new(),
        vector_types: BTreeSet::new(),
        state: State::new(),
        variables: Vec::new(),
        pointed_to: BOOL,
        count: 0,
        turns: None,
    };
    let mut hash = Hash::default();
    let mut functions = 0;
    while functions == 0 || functions < shape.functions && !writer.bytes.is_empty() {
        let before = (!is_kept(functions)).then(|| (writer.text.len(), writer.state.clone()));
        let (call, ty, result) = writer.function(functions);
        match before {
            None => hash.add(&call, ty, &[result]),
            Some((length, state)) => {
                writer.text.truncate(length);
                writer.state = state;
            }
        }
        functions += 1;
    }
    for (name, global) in writer.globals.iter().filter(|(name, _)| writer.state.contains_key(*name)) {
        hash.add(name, global.ty, writer.contents(name));
    }
    let (Writer { declarations, text, .. }, Hash { statements, value: checksum }) = (writer, hash);
    let text = format!(
        "{PREAMBLE}\n{declarations}{text}\nstatic u64 hash;\n\
         __attribute__ ((noipa)) static void mix (u64 value) {{ hash = (hash ^ value) * {MIX:#x}ull; hash ^= hash >> 32; }}\n\n\
         u64 run (void)\n{{\n{statements}return hash;\n}}\n\nint main (void) {{ return run () != {checksum:#x}ull; }}\n"
    );
    Program { text, checksum, functions }
}

/// The statements of `run`, and what they compute.
#[derive(Default)]
struct Hash {
    statements: String,
    value: u64,
}

impl Hash {
    /// More than one value are the elements of an array or a vector.
    fn add(&mut self, expression: &str, ty: Type, values: &[Value]) {
        let (head, element) = match values.len() {
            1 => (String::new(), expression.to_owned()),
            count => (format!("for (i32 i = 0; i < {count}; i++) "), format!("{expression}[i]")),
        };
        let _ = match ty {
            _ if ty.is_float() => {
                writeln!(self.statements, "{head}mix ((i64) ((f64) {element} * {FLOAT_UNIT}));")
            }
            _ if ty.bits > 64 => {
                writeln!(self.statements, "{head}{{ u128 x = {element}; mix (x); mix (x >> 64); }}")
            }
            _ => writeln!(self.statements, "{head}mix ({element});"),
        };
        for value in values
            .iter()
            .flat_map(|&value| [value, value >> 64].into_iter().take(1 + usize::from(ty.bits > 64)))
        {
            self.value = (self.value ^ value as u64).wrapping_mul(MIX);
            self.value ^= self.value >> 32;
        }
    }
}

struct Writer<'a, 'b> {
    bytes: &'a mut Unstructured<'b>,
    shape: Shape,
    declarations: String,
    text: String,
    globals: BTreeMap<String, Global>,
    vector_types: BTreeSet<String>,
    /// The parameters, and the globals that have been assigned to.
    state: State,
    /// The current function's `v0`, `v1`, ...
    variables: Vec<Place>,
    /// Its `p` points to the `out` array of this type.
    pointed_to: Type,
    /// The value of its `n`.
    count: usize,
    /// How often the loop that is being written runs.
    turns: Option<usize>,
}

impl Writer<'_, '_> {
    /// 0 once the bytes have run out, so the first choice must always be one that ends.
    fn below(&mut self, count: usize) -> usize {
        self.bytes.choose_index(count).unwrap_or(0)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").expect("writing to a string succeeds");
    }

    fn integer_types(&self) -> impl Iterator<Item = Type> {
        INTEGERS.into_iter().chain(WIDE.into_iter().filter(|_| self.shape.has_int128))
    }

    /// One that vectors can be made of.
    fn lane_type(&mut self) -> Type {
        if self.below(4) == 3 && self.shape.has_floats {
            self.pick(&FLOATS[..2])
        } else {
            self.pick(&INTEGERS)
        }
    }

    fn scalar_type(&mut self) -> Type {
        match self.below(16) {
            // These would keep a loop from being vectorized.
            _ if self.turns.is_some() => self.lane_type(),
            13 if self.shape.has_int128 => self.pick(&WIDE),
            14 if self.shape.has_floats => self.pick(&FLOATS[2..]),
            15 => self.pick(&[BOOL, INTEGERS[0]]),
            _ => self.lane_type(),
        }
    }

    /// Returns a call of the function, with the type and the value of its result.
    fn function(&mut self, number: usize) -> (String, Type, Value) {
        (self.pointed_to, self.count) = (self.lane_type(), 1 + self.below(ARRAY_LENGTH - 2));
        let mut parameters = vec![format!("{} *p", self.pointed_to.name), "i32 n".into()];
        let mut arguments = vec![self.array("out", self.pointed_to).text, self.count.to_string()];
        self.variables.clear();
        for index in 0..=self.below(4) {
            let ty = self.scalar_type();
            let (name, value) = (format!("v{index}"), self.constant(ty));
            parameters.push(format!("{} {name}", ty.name));
            arguments.push(ty.literal(value));
            self.state.insert(name.clone(), vec![value]);
            self.variables.push(Place::whole(name, ty));
        }
        let ty = self.scalar_type();
        self.line(format_args!(
            "\n__attribute__ ((noipa)) {} test{number} ({})\n{{",
            ty.name,
            parameters.join(", ")
        ));
        for _ in 0..self.pick(&[1, 1, 1, 2, 0]) {
            self.statement(2);
        }
        let result = self.value(ty, 2);
        self.line(format_args!("return {};\n}}", result.text));
        (format!("test{number} ({})", arguments.join(", ")), ty, result.values[0])
    }
}
