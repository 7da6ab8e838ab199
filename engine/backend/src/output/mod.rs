//! Assembly output: what `final` does with one insn.

mod operand;
mod template;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use insnfuzz_cxx::Text;
use insnfuzz_md::{Description, Output, Template};
use insnfuzz_rtl::{Code, Icode, Rtx};

use crate::constraint::Purpose;
use crate::engine::abort;
use crate::extract::NO_ALTERNATIVE;
use crate::fragments::Role;
use crate::helper::{Global, Word};
use crate::paths::Places;
use crate::runtime::Fragment;
use crate::sharing::Shared;
use crate::{Engine, Fault, Port};

pub(crate) use template::Operands;

#[derive(PartialEq, Eq, Hash)]
enum Source {
    Text(String),
    Cxx(Fragment),
}

#[derive(PartialEq, Eq, Hash)]
struct Compiled {
    sources: Vec<Source>,
    per_alternative: bool,
}

/// They are compiled when first needed.
pub(crate) struct Templates {
    by_pattern: Box<[OnceCell<Rc<Compiled>>]>,
    distinct: RefCell<Shared<Compiled>>,
}

impl Templates {
    pub fn new(md: &Description) -> Self {
        Self { by_pattern: vec![OnceCell::new(); md.patterns.len()].into(), distinct: RefCell::default() }
    }
}

impl Port {
    #[inline]
    fn template(&self, icode: Icode) -> Result<&Compiled, Fault> {
        let cell = &self.templates.by_pattern[icode.index()];
        Ok(match cell.get() {
            Some(known) => known,
            None => self.compile_template(icode).map(|made| cell.get_or_init(|| made))?,
        })
    }

    #[cold]
    fn compile_template(&self, icode: Icode) -> Result<Rc<Compiled>, Fault> {
        let template =
            self.md.template(self.md.pattern(icode))?.ok_or_else(|| abort("an expander has no template"))?;
        let source = |output: &Output| match output {
            Output::Text(text) => Source::Text(text.clone()),
            Output::Cxx(cxx) => Source::Cxx(self.fragment(Role::Output, &cxx.text, cxx.span)),
        };
        let made = Rc::new(Compiled {
            sources: template.outputs().iter().map(source).collect(),
            per_alternative: matches!(template, Template::PerAlternative(_)),
        });
        Ok(self.templates.distinct.borrow_mut().get(made))
    }
}

impl Engine {
    /// Prints a recognized insn, whose pattern it may change. `None` if it must be split.
    pub(crate) fn final_insn(&mut self, insn: Rtx) -> Result<Option<&[u8]>, Fault> {
        let icode = self.recognized(insn)?.ok_or_else(|| abort("unrecognizable insn"))?;
        self.constraints.extracted = Some(icode);
        self.set_global(Global::Alternative, 0, NO_ALTERNATIVE);
        match self.fit_compiled(insn, icode, Purpose::Output).flatten() {
            Some(alternative) => self.set_global(Global::Alternative, 0, alternative.into()),
            None => self.prepare_operands(insn, icode)?,
        }
        self.set_global(Global::CachedInsn, 0, insn.word());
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

    fn prepare_operands(&mut self, insn: Rtx, icode: Icode) -> Result<(), Fault> {
        let mut places = Places::new();
        self.find_places(insn, icode, &mut places)?;
        self.remove_subregs(&places)?;
        let constraints = self.insn_constraints(icode)?;
        self.publish(&places, &constraints)?;
        self.set_global(Global::CachedInsn, 0, insn.word());
        let enabled = self.enabled_mask(icode)?;
        if self.constrain_current(self.strictness(), enabled)? {
            Ok(())
        } else {
            Err(abort("insn does not satisfy its constraints"))
        }
    }

    #[inline(always)]
    fn print_current(&mut self, insn: Rtx, icode: Icode) -> Result<bool, Fault> {
        let (port, mut made) = (self.port.clone(), Text::new());
        let template = self.template_text(&port, icode, insn, &mut made)?;
        Ok(template != b"#" && self.print_template(template, Operands::Current).map(|()| true)?)
    }

    /// GCC's `get_insn_template`. C++ may print lines of its own before it returns the last.
    #[inline(always)]
    pub(crate) fn template_text<'a>(
        &mut self,
        port: &'a Port,
        icode: Icode,
        insn: Rtx,
        made: &'a mut Text,
    ) -> Result<&'a [u8], Fault> {
        let template = port.template(icode)?;
        let index = if template.per_alternative { self.current_alternative() } else { Some(0) };
        match index.and_then(|index| template.sources.get(index)) {
            Some(Source::Text(text)) => Ok(text.as_bytes()),
            Some(Source::Cxx(fragment)) => match self.run(*fragment, &[insn.word()])? {
                0 => Err(Fault::Abort {
                    what: "the output code returned no template".into(),
                    place: port.place(port.md.pattern(icode).span),
                }),
                address => self.read_string(address, made).map(|()| &made[..]),
            },
            None => Err(port.refuse("a template without this alternative", port.md.pattern(icode).span)),
        }
    }

    /// Turns the subregs of operands, and of their addresses, into hard registers and memory.
    fn remove_subregs(&mut self, places: &Places) -> Result<(), Fault> {
        for &slot in places.operands().iter().chain(places.dups.iter().map(|(_, slot)| slot)) {
            let x = slot.get(&self.rtl);
            if matches!(self.rtl.code(x), Code::SUBREG | Code::PLUS | Code::MULT | Code::MEM) {
                let plain = self.without_subregs(x)?;
                slot.set(&mut self.rtl, plain);
            }
        }
        Ok(())
    }
}
