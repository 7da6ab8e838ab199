//! How code that emits an insn reads: it names the nearest pattern's generator, or builds the insn's codes.

use insnfuzz_backend::{Engine, Port};
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{PatternKind, Span};
use insnfuzz_rtl::{Code, Mode, Phase};

use super::Wanted;
use super::infer::Template;
use crate::sources::{Unit, UnitKind};

/// Codes that any insn has.
fn is_frame(code: Code) -> bool {
    matches!(code, Code::SET | Code::PARALLEL | Code::CLOBBER | Code::USE | Code::SUBREG)
}

fn iterated_calls() -> &'static regex::Regex {
    regex!(r"(?:gen|CODE_FOR)_(\w*<[\w<>:]+)")
}

/// The words by which code that emits the insn would be known.
pub(super) struct Signs {
    /// Names of patterns whose generator would give it, each with a weight.
    patterns: Vec<(String, i32)>,
    /// The codes and unspecs that it is made of, as C++ spells them.
    codes: Vec<String>,
    modes: Vec<String>,
    /// The insn failed after reload.
    is_late: bool,
    /// The definitions that have an instance which calls one of those generators by a name with iterators.
    callers: Vec<(Location, i32)>,
    /// The pattern whose generator the code would call is not the emitter itself.
    own: Option<Location>,
}

impl Signs {
    pub fn of(engine: &Engine, wanted: &Wanted, templates: &[Template]) -> Signs {
        let (md, rtl, subject) = (&engine.port.md, &engine.rtl, wanted.subject);
        let near = wanted
            .near
            .iter()
            .take(2)
            .filter(|near| near.overlay.cost() <= wanted.near[0].overlay.cost() + 8);
        let expanders = templates
            .iter()
            .filter(|template| template.score > 10)
            .filter_map(|template| template.expander)
            .take(3);
        let mut patterns = Vec::new();
        for (icode, weight) in near.map(|near| (near.icode(), 16)).chain(expanders.map(|icode| (icode, 8))) {
            let name = md.pattern(icode).name;
            let overloads = md
                .overloads
                .iter()
                .filter(|overload| overload.instances.iter().any(|instance| instance.pattern_name == name));
            let names = overloads.map(|overload| overload.name.as_str()).chain([&md.pool[name]]);
            patterns.extend(
                names
                    .filter(|name| !name.starts_with('*') && !name.is_empty())
                    .map(|name| (name.to_owned(), weight)),
            );
        }
        let (mut codes, mut modes, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(&x) = subject.nodes.get(at) {
            let (code, is_leaf) =
                (rtl.code(x), matches!(rtl.code(x), Code::MEM | Code::CONST) || subject.size(at) == 1);
            let unspecs =
                if code == Code::UNSPEC { &engine.names.unspecs } else { &engine.names.volatile_unspecs };
            let unspec = matches!(code, Code::UNSPEC | Code::UNSPEC_VOLATILE)
                .then(|| unspecs.name(rtl.xint(x, 1) as u32))
                .flatten();
            let name = unspec.map_or(engine.port.codes.name(code).to_uppercase(), String::from);
            codes.extend((!is_frame(code) && !is_leaf && !codes.contains(&name)).then_some(name));
            modes.extend(
                Some(format!("{}mode", rtl.modes().name(rtl.mode(x))))
                    .filter(|mode| rtl.mode(x) != Mode::VOID && !modes.contains(mode)),
            );
            at += if is_leaf { subject.size(at) } else { 1 };
        }
        let own = wanted.near.first().map(|best| Location::of_span(&engine.port, best.shape.span));
        let mut signs = Signs {
            patterns,
            codes,
            modes,
            is_late: subject.phase == Phase::AfterReload,
            callers: Vec::new(),
            own,
        };
        signs.callers = signs.iterated_callers(&engine.port);
        signs
    }

    /// Where a text names the generator of one of the patterns.
    fn generator(&self, text: &str) -> Option<(i32, usize)> {
        let calls = self.patterns.iter().filter_map(|(name, weight)| {
            let mut found = memchr::memmem::find_iter(text.as_bytes(), name.as_bytes());
            let is_call = |&at: &usize| {
                ["gen_", "code_for_", "CODE_FOR_"].iter().any(|prefix| text[..at].ends_with(prefix))
                    && !text[at + name.len()..]
                        .starts_with(|c: char| c.is_ascii_alphanumeric() || "_<".contains(c))
            };
            Some((*weight, found.find(is_call)?))
        });
        calls.max()
    }

    fn iterated_callers(&self, port: &Port) -> Vec<(Location, i32)> {
        let md = &port.md;
        // Making an instance's text takes time, so only those are made whose spelling could come to the name.
        let might_call = |span: Span| {
            iterated_calls().captures_iter(md.files.excerpt(span)).any(|call| {
                let parts: Vec<&str> = regex!(r"<[\w:]+>").split(&call[1]).collect();
                self.patterns.iter().any(|(name, _)| {
                    name.starts_with(parts[0]) && parts.iter().all(|part| name.contains(part))
                })
            })
        };
        let (mut callers, mut last) = (Vec::new(), None::<(Span, bool)>);
        let expanders = md
            .patterns
            .iter()
            .filter(|pattern| pattern.kind == PatternKind::Expand)
            .map(|pattern| (pattern.span, Ok(pattern)));
        for (span, definition) in expanders.chain(md.splits.iter().map(|split| (split.span, Err(split)))) {
            let (_, is_open) = last
                .insert(last.filter(|(known, _)| *known == span).unwrap_or_else(|| (span, might_call(span))));
            let code = is_open.then(|| {
                definition.map_or_else(
                    |split| md.split_preparation(split),
                    |pattern| md.expander_preparation(pattern),
                )
            });
            if let Some((weight, _)) = code.and_then(|code| self.generator(&code.ok()??.text)) {
                callers.push((Location::of_span(port, span), weight));
                *is_open = false;
            }
        }
        callers
    }

    /// Where a text builds a code, as `gen_rtx_PLUS` or by handing `PLUS` to a helper. Testing for it does not count.
    fn builds<'a>(text: &'a str, code: &'a str) -> impl Iterator<Item = usize> + 'a {
        memchr::memmem::find_iter(text.as_bytes(), code.as_bytes()).filter(move |&at| {
            let (before, after) = (&text[..at], &text[at + code.len()..]);
            let is_value = before.trim_end().ends_with(['(', ',', '?', ':']) || before.ends_with(" = ");
            before.ends_with("gen_rtx_") && after.starts_with([' ', '('])
                || is_value && (after.starts_with([',', ')', ';']) || after.starts_with(" :"))
        })
    }

    /// How likely a unit is to be the emitter, and the offset of the emitting text.
    pub fn score(&self, unit: &Unit) -> Option<(i32, usize)> {
        let text = unit.text();
        if self.own.as_ref().is_some_and(|own| unit.kind == UnitKind::Definition && unit.location() == *own) {
            return None;
        }
        let modes = || self.modes.iter().filter(|mode| text.contains(&***mode)).count().min(2) as i32;
        let by_codes = || {
            let is_complete = self.codes.iter().all(|code| Self::builds(text, code).next().is_some())
                && (text.contains("emit") || text.contains("gen_rtx_"));
            // The best statement emits at once, and passes on a part of an rtx that it has not put in a register.
            let quality = |&at: &usize| {
                let statement = unit.statement_at(at);
                let is_legitimized = statement.contains("expand_") || statement.contains("force_");
                2 * i32::from(statement.contains("emit")) + 2 * i32::from(statement.contains("XEXP"))
                    - 5 * i32::from(is_legitimized)
            };
            let at = Self::builds(text, self.codes.first().filter(|_| is_complete)?)
                .min_by_key(|at| -quality(at))?;
            // Any code adds and shifts, but an unspec has one purpose.
            let rarity = if self.codes.iter().any(|code| code.starts_with("UNSPEC")) { 4 } else { 0 };
            Some((4 + 4 * self.codes.len().min(3) as i32 + rarity + quality(&at), at))
        };
        let iterated = self
            .callers
            .iter()
            .find(|(caller, _)| unit.kind == UnitKind::Definition && *caller == unit.location());
        let iterated = iterated
            .and_then(|(_, weight)| Some((*weight, iterated_calls().find_iter(text).last()?.start())));
        let (score, at) = self.generator(text).into_iter().chain(iterated).chain(by_codes()).max()?;
        // Code that makes pseudos cannot run after reload.
        let is_too_early = self.is_late
            && (text.contains("gen_reg_rtx") || text.contains("force_reg"))
            && !text.contains("can_create_pseudo_p");
        Some((score + modes() - 12 * i32::from(is_too_early), at))
    }
}
