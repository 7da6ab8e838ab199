//! Insns, labels, notes and barriers: the members of a function's chain.

use super::cursor::Parsed;
use super::expression::{Listing, Parser};
use crate::{Code, Mode, Rtx, Str, field};

impl Parser<'_> {
    /// The label with this uid, made at its first mention.
    pub fn label(&mut self, uid: u32) -> Rtx {
        *self.labels.entry(uid).or_insert_with(|| self.arena.unshared_label(uid))
    }

    /// GCC turns a label that it deletes into a note, which keeps the label's number.
    pub fn mark_deleted(&mut self, label: Rtx) {
        if self.arena.code(label) == Code::CODE_LABEL {
            let kind = self.names.insn_notes.number("NOTE_INSN_DELETED_LABEL").unwrap_or(0);
            self.arena.set_code(label, Code::NOTE);
            self.arena.set_field(label, field::NOTE_KIND, kind.into());
        }
    }

    /// `uid previous next`, and the rest by the code.
    pub fn chain_member(&mut self, code: Code, mode: Mode) -> Parsed<Rtx> {
        if self.depth > 1 && code == Code::CODE_LABEL {
            return self.input.malformed("a label cannot be defined inside an expression");
        }
        self.in_whole_insn = true;
        let uid = self.input.uid()?;
        let mut listing = Listing::default();
        if self.input.peek() != Some(b'(') {
            (listing.previous, listing.next) = (self.input.uid()?, self.input.uid()?);
        }
        let x = match code {
            Code::BARRIER => self.arena.alloc(code, mode),
            Code::NOTE => self.note(uid)?,
            Code::CODE_LABEL => self.code_label(uid, &mut listing)?,
            _ => self.insn(code, &mut listing)?,
        };
        self.arena.set_mode(x, mode);
        self.arena.set_u2(x, uid);
        self.listing = listing;
        Ok(x)
    }

    /// `block pattern "file":line:column code {name} notes`; everything but the pattern is optional.
    fn insn(&mut self, code: Code, listing: &mut Listing) -> Parsed<Rtx> {
        if self.input.at_digit() {
            listing.block = Some(self.input.number()?);
        }
        let pattern = self.operand()?;
        let insn = self.arena.alloc(code, Mode::VOID);
        self.arena.set_field(insn, field::PATTERN, pattern.address());
        if code == Code::JUMP_TABLE_DATA {
            return Ok(insn);
        }
        let location = self.location()?;
        self.arena.set_field(insn, field::LOCATION, location.0.into());
        // The dump's code is in cc1's numbering, and may be stale.
        self.arena.set_field(insn, field::INSN_CODE, u32::MAX.into());
        if !self.input.eat(b'#') && (self.input.at_digit() || self.input.peek() == Some(b'-')) {
            self.input.integer()?;
        }
        if self.input.eat(b'{') {
            let name = self.input.until(b'}')?;
            listing.pattern_name = self.arena.annotation(name);
            self.input.expect(b'}')?;
        }
        let lists = [field::NOTES, field::CALL_USAGE];
        for &index in &lists[..if code == Code::CALL_INSN { 2 } else { 1 }] {
            if self.input.peek() == Some(b'(') {
                let list = self.expression()?;
                self.arena.set_field(insn, index, list.address());
            }
        }
        if code == Code::JUMP_INSN && self.input.eat_text("->") {
            let target = self.jump_target()?;
            self.arena.set_field(insn, field::JUMP_LABEL, target.address());
        }
        Ok(insn)
    }

    /// `"file":line:column discrim 1`
    fn location(&mut self) -> Parsed<Str> {
        if !self.input.eat(b'"') {
            return Ok(Str(0));
        }
        let start = self.input.at - 1;
        self.input.until_followed_by(b'"', |mut after| after.eat_adjacent(b':'))?;
        self.input.at += 1;
        self.input.take_while(|byte| byte == b':' || byte.is_ascii_digit());
        let mut end = self.input.at;
        if self.input.eat_text("discrim") {
            self.input.integer()?;
            end = self.input.at;
        }
        Ok(self.arena.annotation(&self.input.text[start..end]))
    }

    fn jump_target(&mut self) -> Parsed<Rtx> {
        Ok(if self.input.eat_text("return") {
            Rtx::RETURN
        } else if self.input.eat_text("simple_return") {
            Rtx::SIMPLE_RETURN
        } else {
            let uid = self.input.uid()?;
            self.label(uid)
        })
    }

    /// `block number ("name") [1 uses] [entry]`, where the block is optional.
    fn code_label(&mut self, uid: u32, listing: &mut Listing) -> Parsed<Rtx> {
        let label = self.label(uid);
        self.arena.set_code(label, Code::CODE_LABEL);
        let mut number = self.input.number::<u32>()?;
        if self.input.at_digit() {
            listing.block = Some(number);
            number = self.input.number()?;
        }
        let name = self.string(Code::CODE_LABEL, field::LABEL_NAME)?;
        let mut uses = 0;
        while self.input.eat(b'[') {
            if self.input.at_digit() || self.input.peek() == Some(b'-') {
                uses = self.input.number::<i32>()? as u32;
            }
            self.input.until(b']')?;
            self.input.expect(b']')?;
        }
        self.arena.set_field(label, field::LABEL_NUMBER, number.into());
        self.arena.set_field(label, field::LABEL_NAME, name.0.into());
        self.arena.set_field(label, field::LABEL_USES, uses.into());
        Ok(label)
    }

    /// Anything, which is kept as text, then the kind and for a deleted label its number.
    fn note(&mut self, uid: u32) -> Parsed<Rtx> {
        let data = self.input.until_followed_by(b'N', |after| {
            after.text[after.at - 2].is_ascii_whitespace() && after.rest().starts_with(b"OTE_INSN_")
        })?;
        let name = self.input.word();
        let Some(kind) = self.names.insn_notes.number(name) else {
            return self.input.unknown("a kind of note", name);
        };
        let note = if self.input.at_digit() && self.depth == 1 {
            let (label, number) = (self.label(uid), self.input.number::<u32>()?);
            self.mark_deleted(label);
            self.arena.set_field(label, field::LABEL_NUMBER, number.into());
            label
        } else {
            self.arena.alloc(Code::NOTE, Mode::VOID)
        };
        let data = self.arena.annotation(data.trim_ascii());
        self.arena.set_field(note, field::NOTE_DATA, data.0.into());
        self.arena.set_field(note, field::NOTE_KIND, kind.into());
        Ok(note)
    }
}
