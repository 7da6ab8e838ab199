//! Functions as C text, which needs no header.

use super::function::{Expr, Function, Loop, Shape, Storage};
use super::types::Type;

/// Up to here, objects are called by a letter. `f`, `i` and `n` are taken.
const LETTERS: &[u8] = b"abcdeghjkmpqrstuvwxyz";

impl Function {
    /// The function is `f` and `suffix`. Its other names at file scope end in the suffix too.
    pub fn text(&self, suffix: &str) -> String {
        let mut writer = Writer { suffix, has_loop: self.repeat.is_some(), ..Writer::default() };
        let indent = if self.repeat.is_some() { "      " } else { "  " };
        let statements =
            self.statements.iter().map(|statement| format!("{indent}{};\n", writer.expression(statement)));
        let mut body: String = statements.collect();
        if let Some(Loop { trips, counts_down }) = self.repeat {
            writer.parameters.extend(trips.is_none().then(|| "int n".into()));
            let trips = trips.map_or("n".into(), |trips| trips.to_string());
            let head = match counts_down {
                true => format!("int i = {trips}; i-- > 0;"),
                false => format!("int i = 0; i < {trips}; i++"),
            };
            body = format!("  for ({head})\n    {{\n{body}    }}\n");
        }
        body.extend(self.result.iter().map(|result| format!("  return {};\n", writer.expression(result))));
        let result = writer.declare(self.result.as_ref().map_or(&Type::Void, |result| &result.ty), "");
        let Writer { file_scope, parameters, locals, .. } = writer;
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let gap = if file_scope.is_empty() { "" } else { "\n" };
        format!("{file_scope}{gap}{result}\nf{suffix} ({parameters})\n{{\n{locals}{body}}}\n")
    }
}

#[derive(Default)]
struct Writer<'a> {
    suffix: &'a str,
    has_loop: bool,
    file_scope: String,
    parameters: Vec<String>,
    locals: String,
    objects: Vec<(u32, String)>,
    defined_types: Vec<(Type, String)>,
}

impl Writer<'_> {
    fn expression(&mut self, expr: &Expr) -> String {
        let (form, operands) = match &expr.shape {
            Shape::Object(number, storage) => return self.object(*number, &expr.ty, storage),
            Shape::Form(form, operands) => (form, operands),
        };
        let mut pieces = form.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (number, rest) =
                piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
            let Ok(number) = number.parse::<usize>() else {
                let ty = if rest.starts_with('U') { &operands[0].ty } else { &expr.ty };
                text += &(self.declare(ty, "") + &rest[1..]);
                continue;
            };
            let operand = self.expression(&operands[number]);
            let is_set_off =
                ["(", ", ", "[", "{ ", " = "].iter().any(|before| text.ends_with(before) || text.is_empty())
                    && [")", ",", "]", " }", ";", " = "]
                        .iter()
                        .any(|after| rest.starts_with(after) || rest.is_empty());
            text += &if is_set_off || is_postfix(&operand) {
                operand + rest
            } else {
                format!("({operand}){rest}")
            };
        }
        text
    }

    fn object(&mut self, number: u32, ty: &Type, storage: &Storage) -> String {
        if let Some((_, name)) = self.objects.iter().find(|(known, _)| *known == number) {
            return name.clone();
        }
        let place = self.objects.len();
        let mut name = LETTERS.get(place).map_or(format!("o{place}_"), |&letter| char::from(letter).into());
        match storage {
            Storage::Counter if self.has_loop => return "i".into(),
            Storage::Parameter | Storage::Counter | Storage::Restricted => {
                let qualifier = if *storage == Storage::Restricted { "__restrict " } else { "" };
                let declaration = self.declare(ty, &format!("{qualifier}{name}"));
                self.parameters.push(declaration);
            }
            Storage::Global | Storage::External | Storage::ThreadLocal => {
                name += self.suffix;
                let class = match storage {
                    Storage::External => "extern ",
                    Storage::ThreadLocal => "__thread ",
                    _ => "",
                };
                let declaration = self.declare(ty, &name);
                self.file_scope += &format!("{class}{declaration};\n");
            }
            Storage::Local | Storage::Escaped | Storage::Initialized(_) => {
                let declaration = self.declare(ty, &name);
                self.locals += &match storage {
                    Storage::Initialized(value) => format!("  {declaration} = {value};\n"),
                    Storage::Escaped => format!("  {declaration};\n  fill (&{name});\n"),
                    _ => format!("  {declaration};\n"),
                };
                if *storage == Storage::Escaped && !self.file_scope.contains("fill (") {
                    self.file_scope += "void fill (void *);\n";
                }
            }
        }
        self.objects.push((number, name.clone()));
        name
    }

    /// With an empty name, this is the type as a cast writes it.
    fn declare(&mut self, ty: &Type, name: &str) -> String {
        let specifier = match ty {
            Type::Void => "void".into(),
            Type::Integer { name, .. } | Type::Float { name, .. } | Type::Opaque(name) => name.to_string(),
            Type::Pointer(target) if matches!(**target, Type::Array(..)) => {
                return self.declare(target, &format!("(*{name})"));
            }
            Type::Pointer(target) => return self.declare(target, &format!("*{name}")),
            Type::Array(element, length) => return self.declare(element, &format!("{name}[{length}]")),
            Type::Qualified(qualifier, inner) => return self.declare(inner, &format!("{qualifier} {name}")),
            Type::Callback(argument) => return format!("void (*{name}) ({})", self.declare(argument, "")),
            Type::Vector(..) | Type::Struct { .. } => self.defined(ty),
        };
        format!("{specifier} {name}").trim_end().into()
    }

    fn defined(&mut self, ty: &Type) -> String {
        if let Some((_, name)) = self.defined_types.iter().find(|(known, _)| known == ty) {
            return name.clone();
        }
        let (name, definition) = if let Type::Struct { members, is_packed } = ty {
            let member = |(number, (ty, width)): (usize, &(Type, Option<u32>))| {
                let width = width.map(|width| format!(" : {width}")).unwrap_or_default();
                format!(" {}{width};", self.declare(ty, &format!("m{number}")))
            };
            let members: String = members.iter().enumerate().map(member).collect();
            let name = format!("struct S{}_{}", self.defined_types.len(), self.suffix);
            let name = name.trim_end_matches('_').to_owned();
            let packed = if *is_packed { " __attribute__ ((packed))" } else { "" };
            (name.clone(), format!("{name} {{{members} }}{packed};\n"))
        } else {
            let (element, lanes) = (self.declare(ty.element(), ""), ty.lanes().unwrap_or(1));
            let name = format!(
                "v{lanes}{}{}",
                element.trim_start_matches('_').replace("unsigned ", "u").replace(' ', ""),
                self.suffix
            );
            (
                name.clone(),
                format!("typedef {element} {name} __attribute__ ((vector_size ({})));\n", ty.bits() / 8),
            )
        };
        self.file_scope += &definition;
        self.defined_types.push((ty.clone(), name.clone()));
        name
    }
}

/// Whether an expression binds tighter than any operator.
fn is_postfix(text: &str) -> bool {
    let mut depth = 0;
    let is_outer = |c: &char| {
        let was_outside = depth == 0;
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        was_outside && depth == 0
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    text.starts_with(is_plain)
        && text.replace(" (", "(").replace("->", ".").chars().filter(is_outer).all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_stand_only_where_they_may_be_needed() {
        let int = Type::Integer { name: "int".into(), bits: 32, is_signed: true };
        let object = |number, ty: Type, storage| Expr { ty, shape: Shape::Object(number, storage) };
        let lane = Expr::form(
            &int,
            "$0[$1]",
            [object(0, int.vector(4), Storage::Global), object(1, int.clone(), Storage::Counter)],
        );
        let sum = Expr::form(&int, "$0 + $1", [lane, Expr::form(&int, "-1", [])]);
        let place = Expr::form(&int, "*$0", [object(2, int.pointer(), Storage::Parameter)]);
        let statements = vec![Expr::statement("$0 = $1", [place, Expr::form(&int, "$0 * $0", [sum])])];
        assert_eq!(
            Function { statements, ..Function::default() }.text(""),
            "typedef int v4int __attribute__ ((vector_size (16)));\nv4int b;\n\n\
             void\nf (int *a, int c)\n{\n  *a = (b[c] + (-1)) * (b[c] + (-1));\n}\n"
        );
    }
}
