//! A formula as C that is free of undefined behaviour on its rows, and needs no header.

use std::fmt::Write;

use insnfuzz_meaning::{Interpreter, Value};
use insnfuzz_rtl::{Code, Mode};

use super::steps::{Writer, literal, scalar_type};
use super::{Atomic, Formula, Usage};

/// Each line is left out of a program that does not use its type.
pub const TYPES: &str = "\
typedef __INT8_TYPE__ i8;
typedef __UINT8_TYPE__ u8;
typedef __INT16_TYPE__ i16;
typedef __UINT16_TYPE__ u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef __int128 i128;
typedef unsigned __int128 u128;
typedef float f32;
typedef double f64;
";
/// What lies on either side of an atomic operation's cell.
const NEIGHBOUR: u8 = 0x5a;

/// The parts of a program around one formula. Its names end in a suffix.
pub struct Text {
    /// The vector types, which both of the others need.
    pub types: String,
    pub function: String,
    /// The declaration of the function, and the arrays of its arguments.
    pub data: String,
    /// Statements that put each row's result in `got`.
    pub calls: String,
    /// The declaration of an array `expected`.
    pub expected: String,
    pub results: Vec<Value>,
}

impl Formula {
    /// `None` if C has no way to say it.
    pub fn text(&self, interpreter: Interpreter, integer_bytes: u32, suffix: &str) -> Option<Text> {
        let arena = interpreter.arena;
        let (types, body, variables) = Default::default();
        let mut writer =
            Writer { interpreter, integer_bits: 8 * integer_bytes, suffix, types, body, variables };
        let style = |number: u32| self.style.rotate_right(2 * number);
        let (layout, count, is_loop) =
            (writer.layout(self.mode(arena))?, self.rows.len(), self.usage == Usage::Loop);
        let (result, mut data) = (writer.ty(layout, style(0) & 1 != 0), String::new());
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        if matches!(self.usage, Usage::Stored | Usage::Loop) {
            parameters.push(format!("{result} *__restrict out"));
            arguments.push(if is_loop { "got" } else { "got + i" }.to_owned());
        }
        for (x, name) in
            self.parameters(arena).into_iter().zip(('a'..='z').filter(|letter| !"fin".contains(*letter)))
        {
            let (own, style) = (
                writer.layout(arena.mode(x))?,
                style(arena.regno(x)? - arena.registers().first_real_pseudo()),
            );
            let (ty, values) = (
                writer.ty(own, style & 1 != 0),
                self.rows.iter().map(|row| literal(&row.read(arena, x), own)),
            );
            _ = writeln!(data, "{ty} {name}s{suffix}[] = {{ {} }};", values.collect::<Vec<_>>().join(", "));
            let (parameter, argument, value) = match style & 2 {
                _ if is_loop => {
                    (format!("{ty} *__restrict {name}"), format!("{name}s{suffix}"), format!("{name}[i]"))
                }
                0 => (format!("{ty} {name}"), format!("{name}s{suffix}[i]"), name.to_string()),
                _ => (format!("{ty} *{name}"), format!("{name}s{suffix} + i"), format!("*{name}")),
            };
            parameters.push(parameter);
            arguments.push(argument);
            let variable = if value.len() == 1 && ty == writer.ty(own, false) {
                value
            } else {
                writer.define(own, &value)
            };
            writer.variables.push((x, variable));
        }
        let terms: Vec<String> =
            self.terms.iter().map(|&term| writer.variable(term, Mode::VOID)).collect::<Option<_>>()?;
        let (mut before, body, term) = (String::new(), &mut writer.body, &terms[0]);
        match self.usage {
            Usage::Returned => _ = writeln!(body, "  return {term};"),
            Usage::Stored => _ = writeln!(body, "  *out = {term};"),
            Usage::Branch => {
                before = format!("__attribute__ ((noipa)) int one{suffix} (void) {{ return 1; }}\n\n");
                _ = writeln!(body, "  if ({term})\n    return one{suffix} ();\n  return 0;");
            }
            Usage::Loop => {
                let trips = if style(0) & 2 == 0 { "n".into() } else { count.to_string() };
                let inside: String = body.lines().map(|line| format!("    {line}\n")).collect();
                *body = format!(
                    "  for (int i = 0; i < {trips}; i++)\n    {{\n{inside}      out[i] = {term};\n    }}\n"
                );
                parameters.push("int n".into());
                arguments.push(count.to_string());
            }
            Usage::Atomic { operation, returns_cell } => {
                let (ty, index) = (scalar_type(layout, style(0) & 2 != 0), 1 + (self.style >> 62));
                let cells = vec![format!("{NEIGHBOUR:#x}"); 6].join(", ");
                before = format!(
                    "{ty} cells{suffix}[] = {{ {cells} }}, *volatile where{suffix} = cells{suffix} + {index};\n\n"
                );
                let spilt = format!("(cell[-1] != {NEIGHBOUR:#x}) + (cell[1] != {NEIGHBOUR:#x})");
                let returned = if returns_cell { format!("*cell + {spilt}") } else { "given".into() };
                let operating = atomic(operation, &ty, &terms);
                _ = writeln!(
                    body,
                    "  {ty} *cell = where{suffix};\n  *cell = {term};\n  {operating}\n  return {returned};"
                );
            }
        }
        let is_void = matches!(self.usage, Usage::Stored | Usage::Loop);
        let head =
            format!("{}\nf{suffix} ({})", if is_void { "void" } else { &result }, parameters.join(", "));
        let call = format!("{}f{suffix} ({});", if is_void { "" } else { "got[i] = " }, arguments.join(", "));
        let results: Vec<Value> =
            self.rows.iter().map(|row| self.result(interpreter, row)).collect::<Option<_>>()?;
        let expected: Vec<String> = results.iter().map(|value| literal(value, layout)).collect();
        Some(Text {
            function: format!("{before}__attribute__ ((noipa)) {head}\n{{\n{}}}\n", writer.body),
            data: format!("{};\n{data}", head.replace('\n', " ")),
            calls: format!(
                "  static {result} got[{count}];\n  {}{call}\n",
                if is_loop { "".into() } else { format!("for (int i = 0; i < {count}; i++)\n    ") }
            ),
            expected: format!("{result} expected[] = {{ {} }};\n", expected.join(", ")),
            types: writer.types,
            results,
        })
    }
}

/// Statements that declare `given`.
fn atomic(operation: Atomic, ty: &str, terms: &[String]) -> String {
    let (operand, order) = (&terms[1], "__ATOMIC_SEQ_CST");
    let call = match operation {
        Atomic::Exchange => format!("__atomic_exchange_n (cell, {operand}, {order})"),
        Atomic::Fetch { code, gives_old } => {
            let names = [(Code::PLUS, "add"), (Code::MINUS, "sub"), (Code::AND, "and"), (Code::IOR, "or")];
            let name = names.iter().find(|(known, _)| *known == code).map_or("xor", |&(_, name)| name);
            let name = if gives_old { format!("fetch_{name}") } else { format!("{name}_fetch") };
            format!("__atomic_{name} (cell, {operand}, {order})")
        }
        Atomic::CompareAndSwap { gives_old, is_legacy: true } => {
            format!(
                "__sync_{}_compare_and_swap (cell, {operand}, {})",
                if gives_old { "val" } else { "bool" },
                terms[2]
            )
        }
        Atomic::CompareAndSwap { gives_old, is_legacy: false } => {
            let call = format!("__atomic_compare_exchange_n (cell, &old, {}, 0, {order}, {order})", terms[2]);
            let given = if gives_old { format!("({call}, old)") } else { call };
            return format!("{ty} old = {operand};\n  {ty} given = {given};");
        }
    };
    format!("{ty} given = {call};")
}
