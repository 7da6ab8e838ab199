//! The templates, and the strings in C++, that can print a line of assembly.

use super::enabled_definitions;
use super::mark_in;
use crate::case::Case;
use crate::sources::{Sources, Unit, UnitKind, mentions};
use insnfuzz_backend::Engine;
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{Expr, Field};
use insnfuzz_md::{Output, Template};
use insnfuzz_rtl::Code;
use insnfuzz_rtl::{Icode, Phase};

/// A text that can print the line.
pub(super) struct Printer {
    pub name: String,
    pub icode: Option<Icode>,
    pub location: Location,
    /// One instruction of its template.
    pub template: String,
    pub score: i32,
}

/// The instructions of a template, in each dialect, with `*` for whatever is filled in.
fn instructions(template: &str) -> Vec<(String, &str)> {
    let lines = regex!(r"\\+n|\\;|[\n;]").split(template);
    let forms = lines.flat_map(|line| {
        ["${1}", "${2}"].map(|dialect| (regex!(r"\{([^|{}]*)\|?([^{}]*)\}").replace_all(line, dialect), line))
    });
    let forms = forms.map(|(form, line)| {
        let form = regex!(r"^\d+:|\\+t|\t").replace_all(&form, " ");
        (regex!(r"<[\w:]+>|%%?[a-zA-Z]?\d+|%[^%\s]").replace_all(form.trim(), "*").into_owned(), line.trim())
    });
    forms.filter(|(form, _)| !form.is_empty()).collect()
}

/// How many literal characters of `form` match if `text` has that form.
fn fit(form: &str, text: &str) -> Option<i32> {
    let (mut parts, mut rest) = (form.split('*'), text);
    rest = rest.strip_prefix(parts.next()?)?;
    let Some(last) = parts.next_back() else { return rest.is_empty().then_some(form.len() as i32) };
    for part in parts {
        rest = rest.split_once(part)?.1;
    }
    rest.ends_with(last).then(|| form.replace('*', "").len() as i32)
}

/// How well a template explains a line, or the mnemonic or operand that is all a message quotes.
pub(super) fn score<'a>(template: &'a str, line: &str) -> Option<(i32, &'a str)> {
    let squeezed = |text: &str| text.replace(' ', "");
    let (mnemonic, operands) = line.split_once(' ').unwrap_or((line, ""));
    let scored = instructions(template).into_iter().filter_map(|(form, source)| {
        let (own, own_operands) = form.split_once(' ').unwrap_or((&form, ""));
        // The x86 assembler drops a suffix from the mnemonic that it quotes.
        let shorter = || {
            fit(own.get(..own.len().checked_sub(1)?)?, mnemonic)
                .map(|literal| literal - 1)
                .filter(|_| operands.is_empty())
        };
        let literal = fit(own, mnemonic)
            .or_else(shorter)
            .filter(|&literal| literal >= 2 && literal * 3 >= mnemonic.len() as i32)?;
        let commas = |text: &str| text.matches(',').count();
        let rest = match fit(&squeezed(own_operands), &squeezed(operands)) {
            _ if operands.is_empty() => 0,
            Some(literal) if commas(own_operands) == commas(operands) => 10 + literal,
            Some(_) => 2,
            None => -10,
        };
        Some((literal * 30 / mnemonic.len() as i32 + rest, source))
    });
    scored.min_by_key(|&(score, _)| -score)
}

fn strings(code: &str) -> impl Iterator<Item = (usize, &str)> {
    regex!(r#"\\?"((?:[^"\\\n]|\\[^"])*)\\?""#)
        .captures_iter(code)
        .filter_map(|string| string.get(1))
        .map(|string| (string.start(), string.as_str()))
}

/// The templates and the strings in C++ that can print a line, the likeliest first.
pub(super) fn printers(case: &mut Case, line: &str, seen: Option<Icode>) -> Vec<Printer> {
    let (port, sources) = (case.engine.port.clone(), case.sources());
    let mut found = in_functions(&sources, line);
    // An opcode hook may have put a prefix before the template's mnemonic.
    let bare = line
        .split_once('.')
        .filter(|(prefix, _)| prefix.len() <= 3 && !prefix.is_empty())
        .map(|(_, bare)| bare);
    for (line, penalty) in
        [(Some(line), 0), (bare, 8)].into_iter().filter_map(|(line, penalty)| Some((line?, penalty)))
    {
        let mnemonic = line.split(' ').next().unwrap_or(line);
        let mut last = None;
        for (icode, pattern) in port.md.insns().filter(|(icode, _)| seen.is_none_or(|seen| seen == *icode)) {
            // Most definitions can be ruled out by their text, before any instance of it is made.
            if last.is_none_or(|(span, _)| span != pattern.span) {
                last = Some((pattern.span, might_print(port.md.files.excerpt(pattern.span), mnemonic)));
            }
            let Some(template) =
                last.filter(|(_, might)| *might).and_then(|_| port.md.template(pattern).ok()?)
            else {
                continue;
            };
            let Some((score, text)) = best_text(&template, line) else { continue };
            let (name, score) = (
                port.md.pool[pattern.spelled_name].to_owned(),
                score - penalty + if case.engine.is_enabled(icode) { 3 } else { -20 },
            );
            let operands = port.md.operands(pattern).operands;
            let mut admits = |(number, value): (u8, i64)| {
                let (operand, x) = (operands.get(usize::from(number))?, case.engine.rtl.const_int(value));
                case.engine
                    .test_predicate(
                        port.predicate(&port.md.pool[operand.predicate])?,
                        x,
                        operand.mode,
                        Phase::AfterReload,
                    )
                    .ok()
            };
            let score = score
                - 15 * constants(&text, line)
                    .into_iter()
                    .filter(|&constant| admits(constant) == Some(false))
                    .count() as i32;
            let location =
                mark_in(&port, pattern.span, |source| template_range(source, &text), String::new()).location;
            found.push(Printer { name, icode: Some(icode), location, template: text, score });
        }
    }
    // What the message and the flags complain of decides between templates of one mnemonic.
    let is_of_size = case.failure.message.contains("size");
    for printer in &mut found {
        let operands =
            printer.icode.map(|icode| port.md.operands(port.md.pattern(icode)).operands).unwrap_or_default();
        printer.score += 2 * i32::from(
            is_of_size && operands.iter().any(|operand| &port.md.pool[operand.predicate] == "memory_operand"),
        );
        printer.score += 8 * i32::from(lacks_dialect(case, printer));
    }
    found.sort_by_key(|printer| -printer.score);
    let mut names = rustc_hash::FxHashSet::default();
    found.retain(|printer| names.insert(printer.name.clone()));
    found
}

/// Whether a definition's text has the start or the end of a mnemonic, or leaves it all to iterators.
fn might_print(source: &str, mnemonic: &str) -> bool {
    let (bytes, source) = (mnemonic.as_bytes(), source.split("(set_attr").next().unwrap_or(source));
    let ends = [
        &bytes[..bytes.len().min(3)],
        bytes.get(1..4).unwrap_or(bytes),
        &bytes[bytes.len().saturating_sub(3)..],
    ];
    ends.iter().any(|part| memchr::memmem::find(source.as_bytes(), part).is_some())
        || regex!(r#"(?m)(?:"|^\s*)(?:%\w|\w){0,2}<[\w:]+>\S*(?:\\t|\t)"#).is_match(source)
}

fn best_text(template: &Template, line: &str) -> Option<(i32, String)> {
    let texts = template.outputs().iter().flat_map(|output| match output {
        Output::Text(text) => vec![text.as_str()],
        Output::Cxx(code) => strings(&code.text).map(|(_, text)| text).collect(),
    });
    texts
        .filter_map(|text| score(text, line))
        .min_by_key(|&(score, _)| -score)
        .map(|(score, text)| (score, text.replace('\t', "\\t")))
}

/// Where a definition spells an instruction of one of its instances.
fn template_range(source: &str, text: &str) -> Option<std::ops::Range<usize>> {
    let words = regex!(r#"[^\s"@][^"\n]*\\t[^"\n]*"#).find_iter(source);
    let spelled = || {
        words
            .into_iter()
            .find(|found| fit(&regex!(r"<[\w:]+>").replace_all(found.as_str(), "*"), text).is_some())
    };
    source
        .rfind(text)
        .filter(|_| !text.is_empty())
        .map(|at| at..at + text.len())
        .or_else(|| spelled().map(|found| found.range()))
}

fn in_functions(sources: &Sources, line: &str) -> Vec<Printer> {
    let start = line.get(..2).unwrap_or(line);
    let functions = sources
        .units
        .iter()
        .filter(|unit| unit.kind != UnitKind::Definition && !unit.location().file.ends_with(".def"));
    let printer = |unit: &Unit| {
        let texts = strings(unit.text())
            .filter(|(_, text)| text.contains(start) && (text.contains("\\t") || text.contains('%')));
        let (score, at, text) = texts
            .filter_map(|(at, text)| score(text, line).map(|(score, text)| (score, at, text)))
            .min_by_key(|&(score, ..)| -score)?;
        Some(Printer {
            name: unit.name.clone(),
            icode: None,
            location: unit.location_of(at),
            template: text.into(),
            score,
        })
    };
    functions.filter_map(printer).collect()
}

/// Keeps the pattern that `-dp` names, and the C++ that can have printed the line for it.
pub(super) fn keep_behind(case: &Case, icode: Icode, is_first: bool, printers: &mut Vec<Printer>) {
    let (port, sources) = (&case.engine.port, case.sources());
    let pattern = port.md.pattern(icode);
    let mut called = sources.called_in(port.md.files.excerpt(pattern.span));
    let opcode_hooks = sources.units.iter().filter(|unit| unit.name == "ASM_OUTPUT_OPCODE");
    called.extend(opcode_hooks.flat_map(|hook| sources.called_in(hook.text())));
    let is_reached = |name: &str| called.iter().any(|unit| mentions(unit.text(), name).next().is_some());
    printers.retain(|printer| printer.icode.is_some() || !is_first || is_reached(&printer.name));
    if printers.iter().all(|printer| printer.icode.is_none()) {
        printers.truncate(1);
        if printers.first().is_none_or(|printer| is_reached(&printer.name)) {
            let (name, location) =
                (port.md.pool[pattern.spelled_name].to_owned(), Location::of_span(port, pattern.span));
            printers.push(Printer { name, icode: Some(icode), location, template: String::new(), score: 0 });
        }
    }
}

/// For a message that quotes no instruction. One about extensions is about the directive that lists them. One about
/// a shift's count is about a pattern that admits that count, and prints it as it is.
pub(super) fn by_complaint(case: &mut Case, message: &str) -> Vec<Printer> {
    let (port, sources) = (case.engine.port.clone(), case.sources());
    if message.contains("extension") {
        let printer = |unit: &Unit| {
            let (at, text) =
                strings(unit.text()).find(|(_, text)| regex!(r"\.(?:attribute )?arch\b").is_match(text))?;
            Some(Printer {
                name: unit.name.clone(),
                icode: None,
                location: unit.location_of(at),
                template: text.into(),
                score: 0,
            })
        };
        return sources.units.iter().filter_map(printer).collect();
    }
    let count = regex!(r"shift\D*(\d+)").captures(message).and_then(|count| count[1].parse::<u64>().ok());
    let Some(count) = count.map(|count| case.engine.rtl.const_int(count as i64)) else { return Vec::new() };
    let template = |engine: &mut Engine, icode: Icode| {
        let (pattern, mut operand) = (port.md.pattern(icode), None);
        port.md.pool.walk(pattern.body, &mut |expr| {
            if let Expr::Rtx {
                code: Code::ASHIFT | Code::ASHIFTRT | Code::LSHIFTRT | Code::ROTATE | Code::ROTATERT,
                fields,
                ..
            } = expr
                && let Some(&Field::Expr(by)) = fields.get(1)
                && let Expr::Match(by) = port.md.pool[by]
            {
                operand = Some(by);
            }
        });
        let (operand, predicate) = (operand?, port.predicate(&port.md.pool[operand?.predicate])?);
        engine
            .test_predicate(predicate, count, operand.mode, Phase::AfterReload)
            .ok()
            .filter(|&admits| admits)?;
        let escape = format!("%{}", operand.number);
        port.md.template(pattern).ok()??.outputs().iter().find_map(|output| match output {
            Output::Text(text) => text.contains(&escape).then(|| text.replace('\t', "\\t")),
            Output::Cxx(code) if code.text.contains(&format!("operands[{}] =", operand.number)) => None,
            Output::Cxx(code) => {
                strings(&code.text).find(|(_, text)| text.contains(&escape)).map(|(_, text)| text.into())
            }
        })
    };
    let found = enabled_definitions(case.engine, |engine, icode| template(engine, icode).is_some());
    let printer = |icode: Icode| {
        let (pattern, template) = (port.md.pattern(icode), template(case.engine, icode)?);
        let location =
            mark_in(&port, pattern.span, |source| template_range(source, &template), String::new()).location;
        Some(Printer {
            name: port.md.pool[pattern.spelled_name].into(),
            icode: Some(icode),
            location,
            template,
            score: 0,
        })
    };
    found.into_iter().filter_map(printer).collect()
}

/// Each operand of a template that has an escape, with what stands for it in the line.
pub(super) fn printed_as<'a>(template: &'a str, line: &'a str) -> Vec<(&'a str, &'a str)> {
    let operands = |text: &'a str| -> Vec<&str> {
        regex!(r"\\t|\s")
            .splitn(text, 2)
            .skip(1)
            .flat_map(|operands| operands.split(','))
            .map(str::trim)
            .collect()
    };
    let (escapes, values) = (operands(template), operands(line));
    let is_aligned = escapes.len() == values.len();
    escapes.into_iter().zip(values).filter(|(escape, _)| is_aligned && escape.contains('%')).collect()
}

/// The operands that were printed as integers, by number.
pub(super) fn constants(template: &str, line: &str) -> Vec<(u8, i64)> {
    let constant = |(escape, value): (&str, &str)| {
        Some((
            regex!(r"\d+").find(escape)?.as_str().parse().ok()?,
            value.trim_start_matches(['#', '$']).parse().ok()?,
        ))
    };
    printed_as(template, line).into_iter().filter_map(constant).collect()
}

pub(super) fn lacks_dialect(case: &Case, printer: &Printer) -> bool {
    case.flags.iter().any(|flag| flag.starts_with("-masm="))
        && printer.template.contains(',')
        && !printer.template.contains('|')
}
