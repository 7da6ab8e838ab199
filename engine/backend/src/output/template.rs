//! Expands an output template: `%` codes and assembler dialects.

use insnfuzz_cxx::{Evaluate, Text};
use insnfuzz_rtl::{Mode, Rtx};

use crate::generated::MAX_RECOG_OPERANDS;
use crate::helper::{Helper, Word};
use crate::{Engine, Fault};

/// Where a template's operands are.
#[derive(Clone, Copy)]
pub(crate) enum Operands {
    /// In `recog_data`.
    Current,
    /// In an array of the port's, at this address.
    Array(u64),
}

fn lossage<T>(message: &str) -> Result<T, Fault> {
    Err(Fault::Lossage(message.to_owned()))
}

/// The text from the first of `stops` that no `%` escapes.
fn skip_to<'a>(mut text: &'a [u8], stops: &[u8]) -> Result<&'a [u8], Fault> {
    loop {
        text = match text {
            [first, ..] if stops.contains(first) => return Ok(text),
            [b'%', _, rest @ ..] | [_, rest @ ..] => rest,
            [] => return lossage("unterminated assembly dialect alternative"),
        };
    }
}

impl Engine {
    /// GCC's `output_asm_insn`.
    pub(crate) fn print_template(&mut self, template: &[u8], operands: Operands) -> Result<(), Fault> {
        if template.is_empty() {
            return Ok(());
        }
        self.runtime.text.push(b'\t');
        self.print_lines(template, operands)?;
        self.runtime.text.push(b'\n');
        Ok(())
    }

    fn print_lines(&mut self, template: &[u8], operands: Operands) -> Result<(), Fault> {
        let (mut rest, mut in_choice) = (Some(template), false);
        let mut replaced = Text::new();
        while let Some(mut line) = rest {
            if self.target.has_opcode_hook {
                let start = self.checked(|engine| engine.new_string(line))?;
                // The port may print or skip the start of the line, or put another template in its place.
                let address = self.call(Helper::PrintOpcode, &[start])?;
                if let Some(kept) = line.get(address.wrapping_sub(start) as usize..) {
                    line = kept;
                } else {
                    self.read_string(address, &mut replaced)?;
                    line = &replaced;
                }
            }
            rest = self.print_line(line, &mut in_choice, operands)?;
        }
        Ok(())
    }

    /// Prints the first line of `rest`, and returns the lines after it if there are any.
    fn print_line<'a>(
        &mut self,
        mut rest: &'a [u8],
        in_choice: &mut bool,
        operands: Operands,
    ) -> Result<Option<&'a [u8]>, Fault> {
        while let [byte, after @ ..] = rest {
            rest = after;
            // Every byte with a meaning is outside this range.
            if (b','..=b'z').contains(byte) {
                self.runtime.text.push(*byte);
                continue;
            }
            match (*byte, self.target.dialect) {
                (b'%', _) => rest = self.print_code(rest, operands)?,
                (b'{', Some(_)) if *in_choice => return lossage("nested assembly dialect alternatives"),
                (b'{', Some(dialect)) => {
                    *in_choice = true;
                    for _ in 0..dialect {
                        rest = skip_to(rest, b"|}")?;
                        rest = rest.strip_prefix(b"|").unwrap_or(rest);
                    }
                }
                (b'|', Some(_)) if *in_choice => rest = skip_to(rest, b"}")?,
                (b'}', Some(_)) if *in_choice => *in_choice = false,
                (b'\n', _) => {
                    let (tabs, line) = rest.split_at(rest.iter().take_while(|&&byte| byte == b'\t').count());
                    self.runtime.text.push(b'\n');
                    self.runtime.text.extend(tabs);
                    return Ok(Some(line));
                }
                (byte, _) => self.runtime.text.push(byte),
            }
        }
        Ok(None)
    }

    /// Prints the code at the start of `text`, which follows a `%`, and returns what comes after it.
    fn print_code<'a>(&mut self, text: &'a [u8], operands: Operands) -> Result<&'a [u8], Fault> {
        let [first, rest @ ..] = text else { return lossage("invalid %-code") };
        match *first {
            b'%' => self.runtime.text.push(b'%'),
            b'{' | b'|' | b'}' if self.target.dialect.is_some() => self.runtime.text.push(*first),
            b'=' => {
                self.assume("insn counter");
                self.runtime.text.push(b'0');
            }
            b'c' if self.port.major_version >= 15 && rest.starts_with(b"c") => {
                let (x, rest) = self.numbered_operand(&rest[1..], operands)?;
                self.print_constant(x)?;
                return Ok(rest);
            }
            letter if letter.is_ascii_alphanumeric() => {
                let (letter, number) = if letter.is_ascii_digit() { (0, text) } else { (letter, rest) };
                let (x, rest) = self.numbered_operand(number, operands)?;
                self.print_lettered(x, letter)?;
                return Ok(rest);
            }
            mark if self.ask(Helper::IsPunctuation, &[mark.into()])? => {
                self.print_operand(Rtx::NULL, mark.into())?
            }
            _ => return lossage("invalid %-code"),
        }
        Ok(rest)
    }

    #[inline(always)]
    fn numbered_operand<'a>(&mut self, text: &'a [u8], operands: Operands) -> Result<(Rtx, &'a [u8]), Fault> {
        let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if digits.is_empty() {
            return lossage("operand number missing after %-letter");
        }
        let number = digits
            .iter()
            .fold(0usize, |number, digit| (number * 10 + usize::from(digit - b'0')).min(MAX_RECOG_OPERANDS));
        let x = match operands {
            _ if number == MAX_RECOG_OPERANDS => return lossage("operand number out of range"),
            Operands::Current => self.current_operand(number),
            Operands::Array(address) => {
                Rtx::from_address(self.call(Helper::Element, &[address, number as u64])?)
            }
        };
        if x.is_null() {
            return Err(self.missing_operand("the template prints", number));
        }
        Ok((self.rtx_argument(x.address())?, rest))
    }

    /// The four letters that mean the same in every port, and the port's own.
    #[inline(always)]
    fn print_lettered(&mut self, x: Rtx, letter: u8) -> Result<(), Fault> {
        match (letter, self.rtl.int(x)) {
            (b'l', _) => self.print_label(x),
            (b'a', _) => self.print_address(Mode::VOID, x),
            (b'c', _) if self.ask(Helper::IsConstantAddress, &[x.word()])? => self.print_constant(x),
            (b'n', Some(value)) => {
                self.print_decimal(value.wrapping_neg());
                Ok(())
            }
            (b'n', None) => {
                self.runtime.text.push(b'-');
                self.print_constant(x)
            }
            _ => self.print_operand(x, letter.into()),
        }
    }
}
