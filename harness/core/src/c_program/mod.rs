//! Turns bytes into a C program that makes a back end emit many kinds of insn.
//!
//! The program includes no header, so it compiles for any target, bare-metal ones too. It is meant to be
//! compiled, not run: its behaviour may be undefined.

mod expression;

use std::fmt::Write;

use arbitrary::Unstructured;

/// About as many bytes as a program of full size takes.
pub const BYTES_PER_PROGRAM: usize = 4096;
const MAX_FUNCTIONS: usize = 12;

const INTEGERS: &[&str] = &["i32", "i64", "u32", "u64", "word", "i8", "u8", "i16", "u16", "wide"];
const FLOATS: &[&str] = &["f64", "f32", "f80", "f16"];
const LANES: &[&str] = &["i32", "f32", "i64", "f64", "u8", "i8", "i16", "u16", "u32", "u64"];
const VECTOR_BYTES: &[u32] = &[16, 8, 32, 64];
/// How a global of each type is declared, and the prefix of its name.
const STORAGE: &[(&str, &str)] =
    &[("", "g"), ("extern", "e"), ("static volatile", "s"), ("__thread", "t"), ("extern __thread", "x")];
const MEMORY_ORDERS: &[&str] = &["__ATOMIC_SEQ_CST", "__ATOMIC_RELAXED"];

const TYPES: &str = "\
typedef signed char i8; typedef unsigned char u8; typedef short i16; typedef unsigned short u16;
typedef int i32; typedef unsigned u32; typedef long long i64; typedef unsigned long long u64; typedef long word;
typedef float f32; typedef double f64; typedef long double f80;
#ifdef __SIZEOF_INT128__
typedef __int128 wide;
#else
typedef long long wide;
#endif
#ifdef __FLT16_MAX__
typedef _Float16 f16;
#else
typedef float f16;
#endif
struct __attribute__ ((packed)) record { u8 c; i32 i; u64 l; i32 b1 : 1, b5 : 5; u32 b12 : 12; u64 b33 : 33; };
extern struct record records[];
extern word outside (word, ...), (*indirect) (word, ...);
";

pub fn generate(bytes: &mut Unstructured) -> String {
    let mut writer = Writer { bytes, text: TYPES.into(), variables: Vec::new() };
    writer.globals();
    for number in 0..MAX_FUNCTIONS {
        writer.function(number);
        if writer.bytes.is_empty() {
            break;
        }
    }
    writer.text
}

struct Writer<'a, 'b> {
    bytes: &'a mut Unstructured<'b>,
    text: String,
    /// The types of the current function's `v0`, `v1`, ...
    variables: Vec<&'static str>,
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

    fn scalar_type(&mut self) -> &'static str {
        if self.below(4) == 3 { self.pick(FLOATS) } else { self.pick(INTEGERS) }
    }

    fn globals(&mut self) {
        for scalar in INTEGERS.iter().chain(FLOATS) {
            let declarations =
                STORAGE.iter().map(|(storage, prefix)| format!("{storage} {scalar} {prefix}_{scalar};"));
            self.line(format_args!("{} extern {scalar} a_{scalar}[];", declarations.collect::<String>()));
        }
        for lane in LANES {
            let vector =
                |bytes| format!("extern {lane} __attribute__ ((vector_size ({bytes}))) v{bytes}_{lane}[]; ");
            self.line(VECTOR_BYTES.iter().map(vector).collect::<String>());
        }
    }

    fn function(&mut self, number: usize) {
        self.variables = (0..=self.below(6)).map(|_| self.scalar_type()).collect();
        let parameters: String =
            self.variables.iter().enumerate().map(|(index, of)| format!(", {of} v{index}")).collect();
        let result = self.scalar_type();
        self.line(format_args!(
            "\n{result} f{number} (char *__restrict p, char *__restrict q, word n{parameters})\n{{"
        ));
        for _ in 0..=self.below(8) {
            self.statement(2);
        }
        let value = self.value(result, 3);
        self.line(format_args!("return {value};\n}}"));
    }

    fn block(&mut self, head: &str, depth: u32) {
        self.line(format_args!("{head} {{"));
        for _ in 0..=self.below(2) {
            self.statement(depth - 1);
        }
        self.line('}');
    }

    fn statement(&mut self, depth: u32) {
        let statement = match self.below(if depth == 0 { 10 } else { 15 }) {
            0..=2 => {
                let of = self.scalar_type();
                let operator = self.pick(if FLOATS.contains(&of) {
                    &["=", "+=", "*="]
                } else {
                    &["=", "+=", "&=", "|=", "^="]
                });
                format!("{} {operator} {};", self.place(of), self.value(of, 3))
            }
            3 | 4 => {
                let index = self.below(self.variables.len());
                format!("v{index} = {};", self.value(self.variables[index], 3))
            }
            5 => self.array_loop(),
            6 => self.vector_statement(),
            7 => self.atomic_statement(),
            8 => self.builtin_statement(),
            9 => format!("records[{}].{} = {};", self.index(), self.member(), self.value("i64", 2)),
            10 | 11 => {
                let condition = self.condition(2);
                self.block(&format!("if ({condition})"), depth);
                return self.block("else", depth);
            }
            12 => {
                let condition = self.condition(1);
                return self.block(&format!("while (n-- && {condition})"), depth);
            }
            13 => {
                let selector = self.value("i32", 1);
                self.line(format_args!("switch ({selector}) {{"));
                for case in 0..3 + self.below(5) {
                    self.block(&format!("break; case {case}:"), 1);
                }
                "}".into()
            }
            _ => format!("if ({}) return outside ({}, v0);", self.condition(1), self.value("word", 1)),
        };
        self.line(statement);
    }

    /// A loop that a vectorizer can take.
    fn array_loop(&mut self) -> String {
        let (to, from) = (self.pick(LANES), self.pick(LANES));
        let (element, other) =
            (format!("(({from} *) q)[i]"), format!("a_{from}[i{}]", self.pick(&["", " + 1", " * 2"])));
        let other = if self.below(3) == 2 { self.leaf(from) } else { other };
        let value = self.combine(from, &element, &other);
        let bound = self.pick(&["n", "16", "64", "7"]);
        let target = if self.below(4) == 3 { format!("g_{to} +=") } else { format!("(({to} *) p)[i] =") };
        format!("for (word i = 0; i < {bound}; i++) {target} {value};")
    }

    fn vector_statement(&mut self) -> String {
        let (lane, bytes) = (self.pick(LANES), self.pick(VECTOR_BYTES));
        let [to, a, b] = [0, 1, 2].map(|index| format!("v{bytes}_{lane}[{index}]"));
        let is_float = FLOATS.contains(&lane);
        let operator = self.pick(if is_float {
            &["+", "-", "*", "/"]
        } else {
            &["+", "-", "*", "&", "|", "^", "<<", ">>"]
        });
        let (index, scalar) = (self.pick(&["0", "1", "n"]), self.leaf(lane));
        match self.below(7) {
            0 | 1 => format!("{to} = {a} {operator} {b};"),
            2 => format!("{to} = {a} {operator} ({lane}) {scalar};"),
            3 => format!("{to} = (__typeof__ ({to})) ({a} {} {b});", self.pick(&["==", "<", ">=", "!="])),
            4 => format!("{{ __auto_type t = {a}; t[{index}] = {scalar}; {to} = t {operator} {b}; }}"),
            5 => format!("g_{lane} = ({a} {operator} {b})[{index}];"),
            _ => format!(
                "{to} = __builtin_shuffle ({a}, {b}, ({a} < {b}) {});",
                self.pick(&["& 3", "* 0", "* 0 + 1"])
            ),
        }
    }

    fn atomic_statement(&mut self) -> String {
        let (of, order) = (self.pick(&INTEGERS[..9]), self.pick(MEMORY_ORDERS));
        let (place, value) = (format!("&{}", self.memory(of)), self.value(of, 1));
        match self.below(5) {
            0 => format!("__atomic_store_n ({place}, {value}, {order});"),
            1 => format!("n += __atomic_load_n ({place}, {order});"),
            2 => format!(
                "n += __atomic_compare_exchange_n ({place}, ({of} *) q, {value}, 0, {order}, {order});"
            ),
            3 => format!("__atomic_thread_fence ({order});"),
            _ => {
                let operation = self.pick(&[
                    "fetch_add",
                    "exchange_n",
                    "and_fetch",
                    "fetch_or",
                    "fetch_nand",
                    "sub_fetch",
                ]);
                format!("n ^= __atomic_{operation} ({place}, {value}, {order});")
            }
        }
    }

    fn builtin_statement(&mut self) -> String {
        let (of, size) = (self.pick(INTEGERS), self.pick(&["8", "3", "24", "100", "n"]));
        match self.below(7) {
            0 => format!("__builtin_memcpy (p, q, {size});"),
            1 => format!("__builtin_memset (p, {}, {size});", self.leaf("u8")),
            2 => format!("__builtin_prefetch (p + {});", self.index()),
            3 => format!("if ({}) __builtin_trap ();", self.condition(1)),
            4 => format!("n += outside ((word) __builtin_alloca ({size}));"),
            5 => format!("n += indirect ({}, v0);", self.value("word", 1)),
            _ => {
                let operation = self.pick(&["add", "sub", "mul"]);
                format!(
                    "n += __builtin_{operation}_overflow ({}, {}, &g_{of});",
                    self.value(of, 1),
                    self.value(of, 1)
                )
            }
        }
    }
}
