//! The failing insn: read into an engine, taken apart by position, and printed tidily.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use insnfuzz_backend::Engine;
use insnfuzz_rtl::{Arena, Code, Phase, Rtx, field, read_insns};

use crate::explanation::Excerpt;
use crate::log::LoggedInsn;

/// An expression that is longer has each operand on a line of its own.
const ONE_LINE: usize = 72;
/// Real insns have a few hundred at most, and the searches take time in proportion.
const MAX_NODES: usize = 4096;
const MAX_DEPTH: usize = 64;

/// The passes before register allocation that an insn without pseudos is seen to fail in.
const EARLY_PASSES: [&str; 12] = [
    "expand", "vregs", "cse1", "cse2", "fwprop1", "fwprop2", "combine", "split1", "mode_sw", "asmcons",
    "sched1", "ira",
];

/// A position in an insn's pattern, counted in preorder. Constants are shared, so a node alone does not say where.
pub(crate) type Position = usize;

pub(crate) struct Subject {
    pub insn: Rtx,
    pub phase: Phase,
    pub nodes: Vec<Rtx>,
    /// How many positions each node takes, with all below it.
    sizes: Vec<usize>,
}

impl Subject {
    pub fn new(rtl: &Arena, insn: Rtx, phase: Phase) -> Subject {
        let mut subject = Subject { insn, phase, nodes: Vec::new(), sizes: Vec::new() };
        subject.add(rtl, rtl.pattern(insn));
        subject
    }

    fn add(&mut self, rtl: &Arena, x: Rtx) {
        let at = self.nodes.len();
        self.nodes.push(x);
        self.sizes.push(0);
        if rtl.code(x) != Code::CONST_VECTOR {
            rtl.children(x).for_each(|child| self.add(rtl, child));
        }
        self.sizes[at] = self.nodes.len() - at;
    }

    pub fn size(&self, at: Position) -> usize {
        self.sizes[at]
    }

    /// Whether the part computes something, and is not a register, memory or a constant.
    pub fn is_computation(&self, rtl: &Arena, at: Position) -> bool {
        self.sizes[at] > 1 && !matches!(rtl.code(self.nodes[at]), Code::MEM | Code::SUBREG | Code::CONST)
    }

    pub fn children(&self, at: Position) -> impl Iterator<Item = Position> + Clone {
        let end = at + self.sizes[at];
        std::iter::successors(Some(at + 1), move |&child| (child < end).then(|| child + self.sizes[child]))
            .take_while(move |&child| child < end)
    }

    pub fn parent(&self, at: Position) -> Option<Position> {
        (0..at).rev().find(|&outer| outer + self.sizes[outer] > at)
    }

    /// The same insn with another pattern.
    pub fn with_pattern(&self, rtl: &mut Arena, pattern: Rtx) -> Rtx {
        let insn = rtl.shallow_copy(self.insn);
        rtl.set_field(insn, field::PATTERN, pattern.address());
        insn
    }

    /// The pattern without annotations, with a label on each of some positions.
    pub fn excerpt(&self, engine: &Engine, labels: &[(Position, String)]) -> Excerpt {
        let (mut text, mut ranges) = (String::new(), vec![0..0; self.nodes.len()]);
        self.print(engine, 0, Some(0), &mut text, &mut ranges);
        let first_line = |range: &Range<usize>| {
            range.start..text[range.clone()].find('\n').map_or(range.end, |end| range.start + end)
        };
        let labels =
            labels.iter().map(|(at, label)| (first_line(&ranges[*at]), label.clone(), true)).collect();
        Excerpt { file: None, first_line: 1, text, labels, is_folded: false }
    }

    fn print(
        &self,
        engine: &Engine,
        at: Position,
        indent: Option<usize>,
        text: &mut String,
        ranges: &mut [Range<usize>],
    ) {
        let (x, start, whole) = (self.nodes[at], text.len(), tidy(engine, self.nodes[at]));
        let indent = indent.filter(|indent| indent + whole.len() > ONE_LINE).map(|indent| indent + 2);
        // The children's text is cut out of the whole, which leaves the fields between them as they print.
        let mut rest = &whole[..];
        for child in self.children(at) {
            let part = tidy(engine, self.nodes[child]);
            let Some(found) = rest.get(1..).and_then(|tail| tail.find(&part)) else {
                ranges[child..child + self.sizes[child]].fill(start..text.len());
                continue;
            };
            let breaks = indent.filter(|_| child > at + 1 || engine.rtl.code(x) != Code::SET);
            text.push_str(if breaks.is_some() { rest[..found + 1].trim_end() } else { &rest[..found + 1] });
            text.extend(breaks.map(|indent| format!("\n{}", " ".repeat(indent))));
            self.print(engine, child, indent, text, ranges);
            rest = &rest[found + 1 + part.len()..];
        }
        text.push_str(rest);
        ranges[at] = start..text.len();
    }
}

/// RTL on one line, without what recog does not look at.
pub(crate) fn tidy(engine: &Engine, x: Rtx) -> String {
    if x.is_null() {
        return "NULL_RTX".into();
    }
    let printed = |x| engine.rtl.display(x, &engine.names).to_string();
    let (rtl, text) = (&engine.rtl, printed(x));
    if rtl.code(x) == Code::CONST_VECTOR
        && rtl.xveclen(x, 0) > 4
        && rtl.elements(x, 0).all(|element| element == rtl.xvecexp(x, 0, 0))
    {
        return format!(
            "(const_vector:{} repeat [{}])",
            rtl.modes().name(rtl.mode(x)),
            tidy(engine, rtl.xvecexp(x, 0, 0))
        );
    }
    let head = text.split([' ', ')']).next().unwrap_or_default();
    let flags = if rtl.code(x) == Code::MEM { regex!(r"/[^v]") } else { regex!(r"/[a-z]") };
    let head = flags.replace_all(head, "");
    let children: Vec<String> = rtl.children(x).map(|child| tidy(engine, child)).collect();
    match rtl.code(x) {
        Code::REG | Code::CONST_INT => {
            let fields = text[..text.len() - 1].split(" [").next().and_then(|plain| plain.split_once(' '));
            format!("{head} {})", fields.map_or("", |(_, fields)| fields))
        }
        Code::SYMBOL_REF => {
            format!("{head} (\"{}\"))", String::from_utf8_lossy(rtl.symbol_name(x).unwrap_or_default()))
        }
        Code::SUBREG => format!("{head} {} {})", children[0], rtl.subreg_byte(x).unwrap_or_default()),
        Code::ASM_OPERANDS => {
            let template = rtl
                .try_xstr(x, 0)
                .map(|template| String::from_utf8_lossy(rtl.bytes(template)))
                .unwrap_or_default();
            format!("{head} {template:?} [{}])", children[..rtl.xveclen(x, 3)].join(" "))
        }
        Code::PARALLEL => format!("{head} [{}])", children.join(" ")),
        Code::UNSPEC | Code::UNSPEC_VOLATILE => {
            format!("{head} [{}] {}", children.join(" "), text.rsplit(' ').next().unwrap_or(")"))
        }
        Code::MEM => format!("{head} {})", children[0]),
        _ if !children.is_empty() && rtl.format(x).iter().all(|letter| b"e0".contains(letter)) => {
            format!("{head} {})", children.join(" "))
        }
        _ => {
            regex!(r" \[(?:0x[0-9a-f]+|0)\]").replace_all(&text, "").replace("[ (", "[(").replace(") ]", ")]")
        }
    }
}

/// [`tidy`], cut to what fits in a sentence.
pub(crate) fn brief(engine: &Engine, x: Rtx) -> String {
    let text = tidy(engine, x);
    if text.len() <= 60 { text } else { format!("{} ...)", text.split(' ').next().unwrap_or_default()) }
}

pub(crate) fn is_pseudo(rtl: &Arena, x: Rtx) -> bool {
    rtl.regno(x).is_some_and(|regno| regno >= rtl.registers().first_pseudo)
}

pub fn phase_of(rtl: &Arena, insn: Rtx, pass: Option<&str>) -> Phase {
    let nodes = Subject::new(rtl, insn, Phase::BeforeReload).nodes;
    let is_early =
        pass.is_some_and(|pass| EARLY_PASSES.contains(&pass)) || nodes.iter().any(|&x| is_pseudo(rtl, x));
    if is_early { Phase::BeforeReload } else { Phase::AfterReload }
}

/// An insn of a log, and whether its registers had to be renumbered because another release printed it.
pub(crate) fn read(engine: &mut Engine, logged: &LoggedInsn) -> Result<(Rtx, bool)> {
    let mut first_error = None;
    for pattern in [Some(&logged.pattern), logged.other_reading.as_ref()].into_iter().flatten() {
        let (adapted, is_renumbered) = with_own_registers(engine, pattern, !logged.head.is_empty());
        let text = if logged.head.is_empty() { adapted } else { format!("({} 1 {adapted})", logged.head) };
        match read_insns(text, &mut engine.rtl, &engine.names) {
            Ok(insns) => {
                let insn = *insns.first().context("the log's RTL is not an insn")?;
                let nodes = Subject::new(&engine.rtl, insn, Phase::BeforeReload).nodes.len();
                anyhow::ensure!(
                    nodes <= MAX_NODES,
                    "the insn has {nodes} parts, and at most {MAX_NODES} can be explained"
                );
                let depth = depth(&engine.rtl, engine.rtl.pattern(insn));
                anyhow::ensure!(
                    depth <= MAX_DEPTH,
                    "the insn nests {depth} deep, and at most {MAX_DEPTH} can be explained"
                );
                return Ok((insn, is_renumbered));
            }
            Err(error) => _ = first_error.get_or_insert(error.message),
        }
    }
    Err(anyhow!("cannot read the insn: {}", first_error.unwrap_or_default()))
}

fn depth(rtl: &Arena, x: Rtx) -> usize {
    1 + rtl.children(x).map(|child| depth(rtl, child)).max().unwrap_or(0)
}

/// Releases number their registers differently, so a name counts for more than its number. A dump
/// names every hard register, but RTL that was typed need not.
fn with_own_registers(engine: &Engine, pattern: &str, is_dump: bool) -> (String, bool) {
    let (first, mut is_renumbered) = (engine.rtl.registers().first_real_pseudo(), false);
    let registers = regex!(r"(\(reg[\w/:]*) (\d+)( [^\s\[()]+(?:\(\d\))?)?");
    let adapted = registers.replace_all(pattern, |reg: &regex::Captures| {
        let (number, name) =
            (reg[2].parse::<u32>().unwrap_or(u32::MAX), reg.get(3).map(|name| name.as_str().trim()));
        let is_virtual = (engine.rtl.registers().first_pseudo..first).contains(&number);
        let own = match name {
            Some(name) if name.starts_with("virtual-") => {
                return {
                    is_renumbered |= !is_virtual;
                    format!("{} {name}", &reg[1])
                };
            }
            Some(name) => engine
                .names
                .registers
                .number(name)
                .filter(|_| engine.names.registers.name(number) != Some(name)),
            None => (number < first && is_dump).then(|| number + 1000),
        };
        is_renumbered |= own.is_some();
        own.map_or_else(|| reg[0].to_owned(), |own| format!("{} {own}", &reg[1]))
    });
    (adapted.into_owned(), is_renumbered)
}
