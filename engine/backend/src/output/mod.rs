//! Assembly output: what `final` does with one insn.

mod operand;
mod template;

use insnfuzz_cxx::Text;
use insnfuzz_md::{Description, Output, Template};
use insnfuzz_rtl::{Code, Icode, Rtx};

use crate::engine::abort;
use crate::fragments::Role;
use crate::helper::{Global, Word};
use crate::paths::Slot;
use crate::port::Lazy;
use crate::runtime::Fragment;
use crate::{Engine, Fault, Port};

pub(crate) use template::Operands;

enum Source {
    Text(String),
    Cxx(Fragment),
}

struct Compiled {
    sources: Vec<Source>,
    per_alternative: bool,
}

/// The templates by pattern, compiled when first needed.
pub(crate) struct Templates(Box<[Lazy<Compiled>]>);

impl Templates {
    pub fn new(md: &Description) -> Self {
        Self(md.patterns.iter().map(|_| Lazy::default()).collect())
    }
}

impl Port {
    fn template(&self, icode: Icode) -> Result<&Compiled, Fault> {
        self.templates.0[icode.index()].get(|| self.compile_template(icode))
    }

    fn compile_template(&self, icode: Icode) -> Result<Compiled, Fault> {
        let template =
            self.md.template(self.md.pattern(icode))?.ok_or_else(|| abort("an expander has no template"))?;
        let source = |output: &Output| match output {
            Output::Text(text) => Source::Text(text.clone()),
            Output::Cxx(cxx) => Source::Cxx(self.fragment(Role::Output, &cxx.text, cxx.span)),
        };
        Ok(Compiled {
            sources: template.outputs().iter().map(source).collect(),
            per_alternative: matches!(template, Template::PerAlternative(_)),
        })
    }
}

impl Engine {
    /// Prints a recognized insn, whose pattern it may change. `None` if it must be split.
    pub(crate) fn final_insn(&mut self, insn: Rtx) -> Result<Option<&[u8]>, Fault> {
        let icode = self.recognized(insn)?.ok_or_else(|| abort("unrecognizable insn"))?;
        self.remove_subregs(insn, icode)?;
        self.set_global(Global::CachedInsn, 0, 0);
        self.extract_and_constrain(insn)?;
        let pattern = self.rtl.pattern(insn);
        let predicate =
            if self.rtl.code(pattern) == Code::COND_EXEC { self.rtl.xexp(pattern, 0) } else { Rtx::NULL };
        self.set_global(Global::OutputPredicate, 0, predicate.word());
        self.set_global(Global::OutputInsn, 0, insn.word());
        self.runtime.text.clear();
        let result = self.print_current(insn, icode);
        self.set_global(Global::OutputInsn, 0, 0);
        Ok(result?.then_some(&self.runtime.text))
    }

    fn print_current(&mut self, insn: Rtx, icode: Icode) -> Result<bool, Fault> {
        let template = self.template_text(icode, insn)?;
        Ok(*template != *b"#" && self.print_template(&template, Operands::Current).map(|()| true)?)
    }

    /// GCC's `get_insn_template`. C++ may print lines of its own before it returns the last.
    pub(crate) fn template_text(&mut self, icode: Icode, insn: Rtx) -> Result<Text, Fault> {
        let port = self.port.clone();
        let template = port.template(icode)?;
        let index = if template.per_alternative { self.current_alternative() } else { Some(0) };
        match index.and_then(|index| template.sources.get(index)) {
            Some(Source::Text(text)) => Ok(Text::from_slice(text.as_bytes())),
            Some(Source::Cxx(fragment)) => match self.run(*fragment, &[insn.word()])? {
                0 => Err(Fault::Abort {
                    what: "the output code returned no template".into(),
                    place: port.place(port.md.pattern(icode).span),
                }),
                address => self.c_bytes(address),
            },
            None => Err(port.refuse("a template without this alternative", port.md.pattern(icode).span)),
        }
    }

    /// Turns the subregs of operands, and of their addresses, into hard registers and memory.
    fn remove_subregs(&mut self, insn: Rtx, icode: Icode) -> Result<(), Fault> {
        let places = self.places(insn, icode)?;
        let may_have_one = |slot: &Slot| {
            matches!(
                places.rtl.code(slot.get(places.rtl)),
                Code::SUBREG | Code::PLUS | Code::MULT | Code::MEM
            )
        };
        let slots = places.operands().chain(places.dups().map(|(_, slot)| slot)).filter(may_have_one);
        for slot in slots.collect::<smallvec::SmallVec<[Slot; 4]>>() {
            let plain = self.without_subregs(slot.get(&self.rtl))?;
            slot.set(&mut self.rtl, plain);
        }
        Ok(())
    }
}
