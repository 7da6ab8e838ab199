//! Prints operands, addresses, labels and constant expressions.

use insnfuzz_rtl::{Code, Mode, Rtx, field};

use crate::engine::abort;
use crate::helper::{Helper, Word};
use crate::paths::Slot;
use crate::{Engine, Fault};

impl Engine {
    pub(super) fn print_decimal(&mut self, value: i64) {
        self.runtime.text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
    }

    /// Replaces the subregs of an operand or an address, in place below the top.
    pub(super) fn without_subregs(&mut self, x: Rtx) -> Result<Rtx, Fault> {
        let operands = match self.rtl.code(x) {
            Code::SUBREG => return Ok(Rtx::from_address(self.call(Helper::AlterSubreg, &[x.word()])?)),
            Code::PLUS | Code::MULT | Code::AND => 2,
            Code::ASHIFT if self.port.major_version >= 15 => 2,
            Code::MEM | Code::ZERO_EXTEND => 1,
            _ => 0,
        };
        for index in 0..operands {
            if matches!(self.rtl.code(self.rtl.xexp(x, index)), Code::REG | Code::CONST_INT) {
                continue;
            }
            let plain = self.nested(|engine| engine.without_subregs(engine.rtl.xexp(x, index)))?;
            Slot::of_field(x, index).set(&mut self.rtl, plain);
        }
        Ok(x)
    }

    /// GCC's `output_operand`; `x` is null for punctuation.
    #[inline]
    pub(crate) fn print_operand(&mut self, mut x: Rtx, letter: u64) -> Result<(), Fault> {
        if self.rtl.code(x) == Code::SUBREG {
            x = self.without_subregs(x)?;
        }
        if self.rtl.regno(x).is_some_and(|regno| regno >= self.rtl.registers().first_pseudo) {
            return Err(abort("a pseudo register reached output_operand"));
        }
        self.call(Helper::PrintOperand, &[x.word(), letter]).map(drop)
    }

    /// GCC's `output_address`.
    pub(crate) fn print_address(&mut self, mode: Mode, x: Rtx) -> Result<(), Fault> {
        let x = self.without_subregs(x)?;
        self.call(Helper::PrintAddress, &[mode.word(), x.word()]).map(drop)
    }

    /// GCC's `output_asm_label`. A label that was deleted is a note, and keeps its number.
    pub(crate) fn print_label(&mut self, x: Rtx) -> Result<(), Fault> {
        let label = if self.rtl.code(x) == Code::LABEL_REF { self.rtl.xexp(x, 0) } else { x };
        if !matches!(self.rtl.code(label), Code::CODE_LABEL | Code::NOTE) {
            return Err(Fault::Lossage("'%l' operand isn't a label".into()));
        }
        self.call(Helper::PrintLabel, &[i64::from(self.rtl.xint(label, field::LABEL_NUMBER)) as u64])
            .map(drop)
    }

    /// GCC's `output_addr_const`.
    pub(crate) fn print_constant(&mut self, x: Rtx) -> Result<(), Fault> {
        self.nested(|engine| engine.print_constant_here(x))
    }

    fn print_constant_here(&mut self, x: Rtx) -> Result<(), Fault> {
        match self.rtl.code(x) {
            Code::PC => self.runtime.text.push(b'.'),
            Code::SYMBOL_REF => drop(self.call(Helper::PrintSymbol, &[x.word()])?),
            Code::LABEL_REF | Code::CODE_LABEL => self.print_label(x)?,
            Code::CONST_INT | Code::CONST_WIDE_INT => match *self.rtl.wide_int(x).unwrap_or_default() {
                [value] => self.print_decimal(value),
                _ => drop(self.call(Helper::PrintWideInt, &[x.word()])?),
            },
            Code::CONST_DOUBLE if self.rtl.mode(x) != Mode::VOID => {
                return Err(Fault::Lossage("floating constant misused".into()));
            }
            Code::CONST_DOUBLE | Code::CONST_FIXED => {
                return Err(Fault::unsupported("printing a fixed-point or two-word constant"));
            }
            Code::CONST | Code::ZERO_EXTEND | Code::SIGN_EXTEND | Code::SUBREG | Code::TRUNCATE => {
                self.print_constant(self.rtl.xexp(x, 0))?;
            }
            Code::PLUS => self.print_sum(self.rtl.xexp(x, 0), self.rtl.xexp(x, 1))?,
            Code::MINUS => self.print_difference(x)?,
            _ if self.ask(Helper::PrintOtherConstant, &[x.word()])? => {}
            _ => return Err(Fault::Lossage("invalid expression as operand".into())),
        }
        Ok(())
    }

    /// An integer goes last, where a negative one brings its own sign.
    fn print_sum(&mut self, a: Rtx, b: Rtx) -> Result<(), Fault> {
        let (first, last) = if self.rtl.int(a).is_some() { (b, a) } else { (a, b) };
        self.print_constant(first)?;
        if self.rtl.int(last).is_none_or(|value| value >= 0) {
            self.runtime.text.push(b'+');
        }
        self.print_constant(last)
    }

    fn print_difference(&mut self, x: Rtx) -> Result<(), Fault> {
        let x = Rtx::from_address(self.call(Helper::SimplifySubtraction, &[x.word()])?);
        if self.rtl.code(x) != Code::MINUS {
            return self.print_constant(x);
        }
        self.print_constant(self.rtl.xexp(x, 0))?;
        self.runtime.text.push(b'-');
        let subtrahend = self.rtl.xexp(x, 1);
        if matches!(self.rtl.code(subtrahend), Code::PC | Code::SYMBOL_REF)
            || self.rtl.int(subtrahend).is_some_and(|value| value >= 0)
        {
            return self.print_constant(subtrahend);
        }
        self.call(Helper::PrintParenthesis, &[1])?;
        self.print_constant(subtrahend)?;
        self.call(Helper::PrintParenthesis, &[0]).map(drop)
    }
}
