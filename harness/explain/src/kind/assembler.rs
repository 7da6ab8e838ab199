//! From an assembler's message back to the template that printed the line.

use super::printers::{Printer, by_complaint, constants, keep_behind, lacks_dialect, printed_as, printers};
use anyhow::Result;
use insnfuzz_backend::Port;
use insnfuzz_oracle::Stock;
use insnfuzz_oracle::assembly::Line;

use super::{anchored, definition_note, described, mark_in, operand_text};
use crate::case::{Case, Reproducer};
use crate::explanation::{Candidate, Emitter, Evidence, Excerpt, Explanation, Mark, Note};
use crate::log::Kind;

const SHOWN: usize = 3;

/// The line that the real assembler refused, and the pattern that `-dp` names for it.
struct Observed {
    line: String,
    pattern: Option<(String, u8)>,
    /// The line starts the pattern's text. A later one may come from other code, such as a profiler's call.
    is_first: bool,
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
    match seen {
        Some((icode, _)) => keep_behind(
            case,
            icode,
            observed.as_ref().is_some_and(|observed| observed.is_first),
            &mut printers,
        ),
        None if printers.is_empty() && observed.is_none() => printers = by_complaint(case, message),
        None => {}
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
        is_first: last.annotation.is_some(),
        is_inline_asm,
    }))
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
    Some(Note::help(match first {
        _ if is_unknown.is_match(&case.failure.message) => {
            "the assembler may be older than the compiler, or the pattern's condition may allow it without the extension that it needs; try another with --as"
        }
        Some(first) if lacks_dialect(case, first) => {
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
