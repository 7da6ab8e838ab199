//! From an assembler's message back to the template that printed the line.

use anyhow::Result;
use insnfuzz_backend::Port;
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{Output, Template};
use insnfuzz_oracle::Stock;
use insnfuzz_oracle::assembly::Line;
use insnfuzz_rtl::{Icode, Phase};

use super::{anchored, definition_note, described, mark_in, operand_text};
use crate::case::{Case, Reproducer};
use crate::explanation::{Candidate, Emitter, Evidence, Excerpt, Explanation, Mark, Note};
use crate::log::Kind;
use crate::sources::{Sources, UnitKind};

const SHOWN: usize = 3;

/// A text that can print the line.
struct Printer {
    name: String,
    icode: Option<Icode>,
    location: Location,
    /// One instruction of its template.
    template: String,
    score: i32,
}

/// The line that the real assembler refused, and the pattern that `-dp` names for it.
struct Observed {
    line: String,
    pattern: Option<(String, u8)>,
    is_inline_asm: bool,
}

pub(crate) fn explain(case: &mut Case) -> Result<Explanation> {
    let (port, failure, observed) = (case.engine.port.clone(), case.failure, observe(case)?);
    let mut message = &failure.message;
    if let Some(other) = &failure.other_message {
        let mut best = |message| printers(case, &quoted(message), None).first().map(|first| first.score);
        message = if best(other) > best(message) { other } else { message };
    }
    let line = observed.as_ref().map_or_else(|| quoted(message), |observed| observed.line.clone());
    let complaint = message.split(['`', '‘']).next().unwrap_or(message).trim_end_matches([' ', ':']);
    let mut explanation = Explanation::new(Kind::Assembler, format!("the assembler says: {message}"));
    let is_users =
        case.failure.file.as_ref().is_some_and(|file| regex!(r"\.(?:c|cc|cpp|cxx|h|hpp|S)$").is_match(file));
    if is_users || observed.as_ref().is_some_and(|observed| observed.is_inline_asm) {
        (explanation.back_end, explanation.cause) =
            (false, vec!["assembler".into(), "inline asm".into(), complaint.into()]);
        explanation.notes.push(Note::help("this is not the back end's failure: the line comes from the program's own assembly, not from a template"));
        return Ok(explanation);
    }

    let seen = observed.as_ref().and_then(|observed| observed.pattern.as_ref());
    let seen = seen.and_then(|(name, alternative)| {
        Some((port.md.insns().find(|(icode, _)| port.md.pattern_name(*icode) == name)?.0, *alternative))
    });
    let mut printers = printers(case, &line, seen.map(|(icode, _)| icode));
    if let Some((icode, _)) = seen {
        // Code that the template calls, or a hook, may have printed it; another pattern has not.
        let span = port.md.pattern(icode).span;
        printers.retain(|printer| printer.icode.is_none_or(|other| other == icode));
        if printers.iter().all(|printer| printer.icode.is_none()) {
            let name = port.md.pool[port.md.pattern(icode).spelled_name].to_owned();
            printers.truncate(1);
            printers.push(Printer {
                name,
                icode: Some(icode),
                location: Location::of_span(&port, span),
                template: String::new(),
                score: 0,
            });
        }
    }
    explanation.cause = vec![
        "assembler".into(),
        printers.first().map_or(complaint.into(), |first| anchored(&port, &first.name)),
    ];
    if !line.is_empty() {
        let labels = vec![(0..line.len(), complaint.trim_end_matches(" for").to_owned(), true)];
        explanation.notes.push(Note {
            excerpts: vec![Excerpt {
                file: None,
                first_line: 1,
                text: line.clone(),
                labels,
                is_folded: false,
            }],
            ..Note::default()
        });
    }
    let least = printers.first().map_or(0, |first| first.score - 12);
    for (rank, printer) in printers.iter().enumerate().take(6) {
        explanation.accuse(&printer.name, if rank == 0 { 100 } else { 80 - rank as i32 });
        let evidence = if seen.is_some_and(|(icode, _)| printer.icode == Some(icode)) {
            Evidence::Observed
        } else {
            Evidence::Inferred
        };
        let source = printer.location.to_string();
        if let Some(icode) = printer.icode {
            let (pattern, instance) = (printer.name.clone(), port.md.pattern_name(icode).to_owned());
            explanation.candidates.push(Candidate {
                pattern,
                instance,
                source: source.clone(),
                failed: vec![format!("prints `{}`", printer.template)],
            });
        }
        explanation.emitters.push(Emitter {
            name: printer.name.clone(),
            evidence,
            source: Some(source),
            replayed: false,
            guards: Vec::new(),
        });
        if rank < SHOWN && (printer.score >= least || evidence == Evidence::Observed) {
            explanation.locate(&printer.location);
            let alternative =
                seen.filter(|_| evidence == Evidence::Observed).map(|(_, alternative)| alternative);
            let note = printer_note(&port, printer, &line, alternative, &mut explanation);
            explanation.notes.push(note);
        }
    }
    if let Some(first) = printers.first() {
        explanation.title = format!("the assembler refuses what `{}` prints: {message}", first.name);
    }
    explanation.notes.extend(advice(case, printers.first(), observed.is_some()));
    Ok(explanation)
}

/// The instruction, or the part of one, that a message quotes.
fn quoted(message: &str) -> String {
    let all =
        regex!(r"[`‘»“]([^'’«”]+)['’«”]").captures_iter(message).map(|quoted| quoted[1].trim().to_owned());
    all.max_by_key(String::len).unwrap_or_default()
}

fn observe(case: &Case) -> Result<Option<Observed>> {
    let Some(Reproducer::Source { path, assembler }) = case.reproducer else { return Ok(None) };
    let stock = Stock { assembler: assembler.as_deref(), ..case.workspace.compiler()?.stock(case.flags) };
    // Line markers around inline assembly would make the assembler name the source's lines.
    let assembly = stock.assembly(path)?.stdout;
    let lines: Vec<&str> =
        assembly.lines().filter(|line| !regex!(r#"^\S{1,2} \d+ ""#).is_match(line)).collect();
    let messages = stock.assemble(&(lines.join("\n") + "\n"))?.stderr;
    let errors: Vec<_> = regex!(r":(\d+): (?:Error|Fatal error): (.*)").captures_iter(&messages).collect();
    let error = errors
        .iter()
        .find(|error| error[2].split_whitespace().eq(case.failure.message.split_whitespace()))
        .or(errors.first());
    let Some(above) = error.and_then(|error| lines.get(..error[1].parse().ok()?)) else { return Ok(None) };
    let Some(last) = above.last().map(|line| Line::parse(line)) else { return Ok(None) };
    let is_inline_asm =
        above.iter().rev().find(|line| line.ends_with("APP")).is_some_and(|line| !line.ends_with("NO_APP"));
    // Only the first line of a template has the annotation.
    let annotation = above.iter().rev().take(40).find_map(|line| Line::parse(line).annotation);
    let pattern =
        annotation.filter(|_| last.annotation.is_some() || !last.text.trim_start().starts_with('.'));
    let pattern = pattern.map(|annotation| (annotation.pattern.to_owned(), annotation.alternative));
    Ok(Some(Observed {
        line: last.text.split_whitespace().collect::<Vec<_>>().join(" "),
        pattern,
        is_inline_asm,
    }))
}

/// The instructions of a template, in each dialect, with `*` for whatever is filled in.
fn instructions(template: &str) -> Vec<(String, &str)> {
    let lines = regex!(r"\\+n|\\;|[\n;]").split(template);
    let forms = lines.flat_map(|line| {
        ["${1}", "${2}"].map(|dialect| (regex!(r"\{([^|{}]*)\|?([^{}]*)\}").replace_all(line, dialect), line))
    });
    let forms = forms.map(|(form, line)| {
        let form = regex!(r"\\+t|\t").replace_all(&form, " ");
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
fn score<'a>(template: &'a str, line: &str) -> Option<(i32, &'a str)> {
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
fn printers(case: &mut Case, line: &str, seen: Option<Icode>) -> Vec<Printer> {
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
    let printer = |unit: &crate::sources::Unit| {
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

/// Each operand of a template that has an escape, with what stands for it in the line.
fn printed_as<'a>(template: &'a str, line: &'a str) -> Vec<(&'a str, &'a str)> {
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
fn constants(template: &str, line: &str) -> Vec<(u8, i64)> {
    let constant = |(escape, value): (&str, &str)| {
        Some((
            regex!(r"\d+").find(escape)?.as_str().parse().ok()?,
            value.trim_start_matches(['#', '$']).parse().ok()?,
        ))
    };
    printed_as(template, line).into_iter().filter_map(constant).collect()
}

/// Shows the template, with what each operand was printed as.
fn printer_note(
    port: &Port,
    printer: &Printer,
    line: &str,
    alternative: Option<u8>,
    explanation: &mut Explanation,
) -> Note {
    let label: Vec<String> = printed_as(&printer.template, line)
        .iter()
        .map(|(escape, value)| format!("{escape} is `{value}`"))
        .collect();
    let mut marks = vec![Mark::new(
        printer.location.clone(),
        &printer.template,
        if label.is_empty() { "prints it".into() } else { label.join(", ") },
    )];
    let Some(pattern) = printer.icode.map(|icode| port.md.pattern(icode)) else {
        return Note::new(format!("inferred: `{}` has a template for it", printer.name))
            .showing(&port.root, &marks, None);
    };
    // An assembler seldom refuses a register, so a constant's operand is the suspect.
    for (number, value) in constants(&printer.template, line) {
        let Some(&operand) = port.md.operands(pattern).operands.get(usize::from(number)) else { continue };
        explanation.accuse(&port.md.pool[operand.predicate], 85);
        let label = format!("admits {value}, under the constraint `{}`", &port.md.pool[operand.constraint]);
        marks.push(mark_in(port, pattern.span, |text| operand_text(text, number, false), label).aside());
    }
    let title = match alternative {
        Some(alternative) => {
            format!("observed: the line belongs to alternative {alternative} of {}", described(port, pattern))
        }
        None => format!("inferred: {} can print it", described(port, pattern)),
    };
    definition_note(port, title, pattern.span, &marks[usize::from(printer.template.is_empty())..])
}

fn advice(case: &Case, first: Option<&Printer>, is_observed: bool) -> Option<Note> {
    let is_unknown = regex!(
        r"unrecognized opcode|no such instruction|unknown (?:mnemonic|pseudo-op|prefixed ISA)|extension .* required|not support|unknown CSR"
    );
    let lacks_dialect = |first: &Printer| first.template.contains(',') && !first.template.contains('|');
    Some(Note::help(match first {
        _ if is_unknown.is_match(&case.failure.message) => {
            "the assembler may be older than the compiler, or the pattern's condition may allow it without the extension that it needs; try another with --as"
        }
        Some(first) if case.flags.iter().any(|flag| flag.starts_with("-masm=")) && lacks_dialect(first) => {
            "the template has no `{...|...}`, so its operands come out in the same order in every assembler dialect"
        }
        Some(_) => {
            "the predicates and constraints admit an operand that the template cannot print as this assembler wants it"
        }
        None if is_observed => {
            "no template of the port prints this line, so it comes from GCC's generic output code"
        }
        None => {
            "the message does not show a line that a template prints; run `explain` on the source file to find the line"
        }
    }))
}
