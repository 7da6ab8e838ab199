//! Takes the alternative and the text of each insn from the assembly that GCC really wrote.
//!
//! `-dp` marks one line of an insn, and says nothing of where its text starts or ends. So the engine's text is
//! laid over the marked line. Instructions that follow and belong to no other insn are added to the
//! reference, which catches a line that the engine left out.

use std::collections::HashMap;
use std::ops::Range;

use insnfuzz_oracle::assembly::Line;
use insnfuzz_rtl::{Answer, Assembly, Constrained, Match, Outcome, Output};

use crate::compare::same_assembly;

pub(super) struct FunctionListing<'a> {
    lines: &'a [Line<'a>],
    /// By uid: the marked line, and the lines that the engine's text matches.
    insns: HashMap<u32, (usize, Option<Range<usize>>)>,
    is_claimed: Vec<bool>,
}

impl<'a> FunctionListing<'a> {
    /// `answers` has the engine's answer for each uid.
    pub fn new<'b>(lines: &'a [Line<'a>], answers: impl Iterator<Item = (u32, &'b Answer)>) -> Self {
        let marked =
            lines.iter().enumerate().filter_map(|(at, line)| Some((line.annotation?.uid, (at, None))));
        let mut listing =
            FunctionListing { lines, insns: marked.collect(), is_claimed: vec![false; lines.len()] };
        let mut previous_end = 0;
        for (uid, answer) in answers {
            let Some(&(at, _)) = listing.insns.get(&uid) else {
                // C++ that writes to the file itself leaves no mark, so what follows may be this insn's.
                if text_of(answer) != Some("") {
                    let count =
                        lines[previous_end..].iter().take_while(|line| is_unmarked_instruction(line)).count();
                    listing.is_claimed[previous_end..][..count].fill(true);
                }
                continue;
            };
            let span = text_of(answer).and_then(|text| listing.lay_over(at, text));
            // Where the text is in doubt, so is the owner of the lines since the last insn.
            listing.is_claimed[span.clone().unwrap_or(previous_end.min(at)..at + 1)].fill(true);
            previous_end = span.as_ref().map_or(at + 1, |span| span.end);
            listing.insns.insert(uid, (at, span));
        }
        listing
    }

    fn lay_over(&self, marked: usize, text: &str) -> Option<Range<usize>> {
        let count = text.lines().count();
        let mut spans = (0..count.min(marked + 1)).map(|before| marked - before..marked - before + count);
        spans.find(|span| span.end <= self.lines.len() && same_assembly(text, &self.text(span.clone())))
    }

    fn text(&self, span: Range<usize>) -> String {
        self.lines[span].iter().flat_map(|line| [line.text, "\n"]).collect()
    }

    /// `fresh`, the compiler's answer about the insn alone, with what the listing says in its place.
    /// `None` if the insn left no mark, as one with an empty template does.
    pub fn reference(&self, uid: u32, is_jump: bool, ours: &Answer, fresh: &Answer) -> Option<Answer> {
        let (marked, span) = self.insns.get(&uid)?.clone();
        let (annotation, span) = (self.lines[marked].annotation?, span.unwrap_or(marked..marked + 1));
        let is_stray = |&at: &usize| !self.is_claimed[at] && is_unmarked_instruction(&self.lines[at]);
        let end = span.end + (span.end..self.lines.len()).take_while(is_stray).count();

        // Without its function around it an insn can crash, and then the operands go unchecked.
        let known = fresh.matched().or(ours.matched()).cloned().unwrap_or_default();
        // The length of a jump depends on how labels are aligned, which a dump does not say.
        let length = |answer: &Answer| answer.matched()?.output.as_ref()?.length;
        let length = if is_jump { length(ours) } else { annotation.length };
        let enabled = known.constrained.map_or(0, |constrained| constrained.enabled);
        let matched = Match {
            icode: fresh.icode()?,
            constrained: Some(Constrained { enabled, alternative: Some(annotation.alternative) }),
            output: Some(Output { length, text: Assembly::Text(self.text(span.start..end)) }),
            ..known
        };
        Some(Outcome::Done(Some(matched)).into())
    }
}

fn is_unmarked_instruction(line: &Line) -> bool {
    line.annotation.is_none() && line.is_instruction()
}

fn text_of(answer: &Answer) -> Option<&str> {
    match &answer.matched()?.output.as_ref()?.text {
        Assembly::Text(text) => Some(text),
        Assembly::MustSplit => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printing(text: &str) -> Answer {
        let output = Some(Output { length: None, text: Assembly::Text(text.into()) });
        Outcome::Done(Some(Match { output, ..Match::default() })).into()
    }

    /// The reference text of the insns 1 and 2, given the engine's.
    fn references(ours: [&str; 2]) -> [String; 2] {
        let assembly = "\ta\t# 1\t[c=4]  x\n\tb\n\tc\n\td\t# 2\t[c=4]  y\n\t.p2align 2";
        let lines: Vec<_> = assembly.lines().map(Line::parse).collect();
        let ours = ours.map(printing);
        let listing = FunctionListing::new(&lines, (1..).zip(&ours));
        [0, 1].map(|at| {
            text_of(&listing.reference(at as u32 + 1, false, &ours[at], &ours[at]).unwrap())
                .unwrap()
                .to_owned()
        })
    }

    #[test]
    fn text_may_lie_on_both_sides_of_the_mark() {
        assert_eq!(references(["\ta\n\tb\n", "\tc\n\td\n"]), ["\ta\n\tb\n", "\tc\n\td\n"]);
    }

    #[test]
    fn a_line_that_the_engine_left_out_is_in_the_reference() {
        assert_eq!(references(["\ta\n", "\td\n"]), ["\ta\n\tb\n\tc\n", "\td\n"]);
    }

    #[test]
    fn wrong_text_is_not_its_own_reference() {
        assert_eq!(references(["\ta\n\tb\n\tc\n", "\te\n"])[1], "\td\n");
    }
}
