//! Writes an insn as a C function in the `__RTL` syntax.
//!
//! GCC's reader for that syntax changes some RTL silently. Whatever it would change is refused here.

use std::fmt::Write;

use insnfuzz_rtl::{Arena, Code, Flags, Mode, Names, Phase, Query, Rtx, field};

/// What cannot be asked through `__RTL`.
pub(super) struct Inexpressible(pub String);

type Written = Result<(), Inexpressible>;

/// The uid of the insn that is asked about. Those of labels follow it.
pub(super) const UID: u32 = 10;
/// Follows the insn in the assembly.
pub(super) const END_MARK: &str = "end-of-insn";

fn refuse(what: &str) -> Written {
    Err(Inexpressible(format!("{what} in __RTL")))
}

pub(super) fn function(
    arena: &Arena,
    names: &Names,
    query: &Query,
    name: &str,
) -> Result<String, Inexpressible> {
    let mut writer =
        Writer { arena, names, phase: query.phase, text: String::new(), labels: vec![], scratches: vec![] };
    writer.insn(query.insn)?;
    let Writer { text: insn, labels, .. } = writer;
    let label =
        |(&label, uid): (&Rtx, u32)| format!("(clabel {uid} {})\n", arena.xint(label, field::LABEL_NUMBER));
    let labels: String = labels.iter().zip(UID + 1..).map(label).collect();
    let (pass, end) = match query.phase {
        Phase::BeforeReload => ("vregs", String::new()),
        // The location 1 is "built in"; `final` crashes on an `asm` without any.
        Phase::AfterReload => ("final", format!("(cinsn 3 (asm_input \"/* {END_MARK} */\" 1))")),
    };
    Ok(format!(
        r#"void __RTL (startwith ("{pass}")) {name} () {{
(function "{name}" (insn-chain
(cnote 1 NOTE_INSN_DELETED)
(block 2 (edge-from entry (flags "FALLTHRU"))
(cnote 2 [bb 2] NOTE_INSN_BASIC_BLOCK)
{labels}{insn}
{end}
(edge-to exit (flags "FALLTHRU")))))
}}
"#
    ))
}

struct Writer<'a> {
    arena: &'a Arena,
    names: &'a Names,
    phase: Phase,
    text: String,
    labels: Vec<Rtx>,
    scratches: Vec<Rtx>,
}

impl Writer<'_> {
    fn put(&mut self, text: impl std::fmt::Display) {
        write!(self.text, "{text}").expect("writing to a string succeeds");
    }

    fn insn(&mut self, insn: Rtx) -> Written {
        let (arena, pattern) = (self.arena, self.arena.pattern(insn));
        if matches!(arena.code(pattern), Code::USE | Code::CLOBBER) {
            return refuse("a pattern that GCC never recognizes");
        }
        self.put(format_args!("(c{}", arena.codes().name(arena.code(insn))));
        self.flags(insn);
        self.put(format_args!(" {UID} "));
        self.node(pattern)?;
        self.put(' ');
        self.notes(Rtx::from_address(arena.field(insn, field::NOTES)))?;
        self.put(if arena.code(insn) == Code::CALL_INSN { " (nil))" } else { ")" });
        Ok(())
    }

    /// Those about registers, which some templates look at.
    fn notes(&mut self, list: Rtx) -> Written {
        let arena = self.arena;
        if list.is_null() {
            self.put("(nil)");
            return Ok(());
        }
        let is_about_register =
            arena.code(list) == Code::EXPR_LIST && arena.code(arena.xexp(list, 0)) == Code::REG;
        let Some(kind) = self.names.reg_notes.name(arena.mode(list).0.into()).filter(|_| is_about_register)
        else {
            return self.notes(arena.xexp(list, 1));
        };
        self.put(format_args!("(expr_list:{kind} "));
        self.node(arena.xexp(list, 0))?;
        self.notes(arena.xexp(list, 1))?;
        self.put(')');
        Ok(())
    }

    fn flags(&mut self, x: Rtx) {
        let flags = self.arena.flags(x);
        let letters = [
            ("/s", Flags::IN_STRUCT),
            ("/v", Flags::VOLATILE),
            ("/u", Flags::UNCHANGING),
            ("/f", Flags::FRAME_RELATED),
            ("/j", Flags::JUMP),
            ("/c", Flags::CALL),
            ("/i", Flags::RETURN_VAL),
        ];
        self.text
            .extend(letters.into_iter().filter(|&(_, flag)| flags.contains(flag)).map(|(letter, _)| letter));
    }

    fn node(&mut self, x: Rtx) -> Written {
        let (arena, code, mode) = (self.arena, self.arena.code(x), self.arena.mode(x));
        self.put('(');
        if code == Code::SCRATCH {
            if let Some(index) = self.scratches.iter().position(|&scratch| scratch == x) {
                self.put(format_args!("reuse_rtx {index})"));
                return Ok(());
            }
            self.put(format!("{}|", self.scratches.len()));
            self.scratches.push(x);
        }
        self.put(arena.codes().name(code));
        self.flags(x);
        if mode != Mode::VOID {
            self.put(format_args!(":{}", arena.modes().name(mode)));
        }
        self.put(' ');
        match code {
            Code::REG => self.register(x),
            Code::MEM => self.mem(x),
            Code::SYMBOL_REF => self.symbol(x),
            Code::LABEL_REF => {
                let label = arena.xexp(x, 0);
                let index = self.labels.iter().position(|&known| known == label).unwrap_or(self.labels.len());
                if index == self.labels.len() {
                    self.labels.push(label);
                }
                self.put(UID as usize + 1 + index);
                Ok(())
            }
            Code::CONST_DOUBLE | Code::CONST_WIDE_INT | Code::CONST_POLY_INT | Code::CONST_FIXED => {
                refuse(&format!("a {}", arena.codes().name(code)))
            }
            Code::CONST_VECTOR if arena.modes().info(mode).nunits.constant().is_none() => {
                refuse("a scalable constant")
            }
            Code::SUBREG if self.phase == Phase::AfterReload => refuse("a subreg after reload"),
            _ => self.fields(x),
        }?;
        self.put(')');
        Ok(())
    }

    fn fields(&mut self, x: Rtx) -> Written {
        let (arena, code) = (self.arena, self.arena.code(x));
        for (index, letter) in arena.format(x).iter().enumerate() {
            match letter {
                b'e' if !arena.xexp(x, index).is_null() => self.node(arena.xexp(x, index))?,
                b'E' if arena.xveclen(x, index) > 0 => {
                    self.put('[');
                    arena.elements(x, index).try_for_each(|element| self.node(element))?;
                    self.put(']');
                }
                b'w' => self.put(arena.field(x, index) as i64),
                b'i' if matches!(code, Code::UNSPEC | Code::UNSPEC_VOLATILE) => {
                    let (number, names) = (arena.xint(x, index) as u32, self.names);
                    let is_apart = code == Code::UNSPEC_VOLATILE && names.volatile_unspecs.name(0).is_some();
                    match if is_apart { &names.volatile_unspecs } else { &names.unspecs }.name(number) {
                        Some(name) => self.put(name),
                        None => refuse("an unspec without a name")?,
                    }
                }
                b'p' => match arena.subreg_byte(x).and_then(|byte| byte.constant()) {
                    Some(byte) => self.put(byte),
                    None => refuse("a scalable offset")?,
                },
                _ => refuse(&format!("such a {}", arena.codes().name(code)))?,
            }
            self.put(' ');
        }
        Ok(())
    }

    fn register(&mut self, x: Rtx) -> Written {
        let (arena, registers) = (self.arena, self.arena.registers());
        let regno = arena.regno(x).unwrap_or_default();
        if let Some(number) = regno.checked_sub(registers.first_real_pseudo()) {
            if self.phase == Phase::AfterReload {
                return refuse("a pseudo after reload");
            }
            self.put(format_args!("<{number}>"));
            return Ok(());
        }
        match self.names.registers.name(regno) {
            _ if regno >= registers.first_pseudo => refuse("a virtual register"),
            _ if arena.nregs(x) != Some(1) => refuse("a value in several hard registers"),
            _ if arena.shared_reg(registers.pointer_mode, regno).is_some() && !arena.is_shared_reg(x) => {
                refuse("a stack or frame pointer in another mode")
            }
            // Parentheses, as in `st(1)`, end a name.
            Some(name) if self.names.registers.number(name) == Some(regno) && !name.contains('(') => {
                self.put(name);
                Ok(())
            }
            _ => refuse("a register without a plain name"),
        }
    }

    fn mem(&mut self, x: Rtx) -> Written {
        self.node(self.arena.xexp(x, 0))?;
        // The second space stands for the missing expression.
        self.put(" [0  ");
        if let Some(attrs) = self.arena.mem_attrs(x) {
            if let Some(size) = attrs.size.and_then(|size| size.constant()) {
                self.put(format_args!(" S{size}"));
            }
            self.put(format_args!(" A{}", attrs.alignment));
            if attrs.address_space != 0 {
                return refuse("an address space");
            }
        }
        self.put(']');
        Ok(())
    }

    fn symbol(&mut self, x: Rtx) -> Written {
        let name = self.arena.symbol_name(x).unwrap_or_default();
        if !name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"*._$@".contains(byte)) {
            return refuse("a symbol with an odd name");
        }
        if self.arena.flags(x).contains(Flags::UNCHANGING) {
            return refuse("a symbol in the constant pool");
        }
        let (name, flags) = (String::from_utf8_lossy(name), self.arena.u2(x));
        self.put(format_args!("(\"{name}\") [flags {flags:#x}]"));
        Ok(())
    }
}
