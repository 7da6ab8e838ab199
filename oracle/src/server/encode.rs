//! Writes RTL in the form that `plugin/build-rtl.h` reads.

use insnfuzz_rtl::{Arena, Code, Codes, NameTable, Names, Outcome, Poly, Rtx, Str, Unsupported, field};

use super::wire::push_text;

const SHARED_REG: u64 = 253;
const EARLIER_NODE: u64 = 254;
pub(super) const NO_NODE: u64 = 255;

/// The first code that the server cannot build.
pub(super) struct Unsendable(pub Code);

impl Unsendable {
    pub fn outcome<T>(&self, arena: &Arena) -> Outcome<T> {
        let what = format!("sending a `{}` to the server", arena.codes().name(self.0));
        Outcome::Unsupported(Box::new(Unsupported { what, place: String::new() }))
    }
}

/// cc1's number for each of our codes; `None` where it lacks the code or gives it another format.
pub(super) struct CodeMap([Option<u8>; 256]);

impl CodeMap {
    /// `real` has the name and the format of each of cc1's codes.
    pub fn new(codes: &Codes, real: &[(String, String)]) -> CodeMap {
        let mut map = [None; 256];
        for ((name, format), number) in real.iter().zip(0..SHARED_REG as u8) {
            let Some(code) = codes.by_name(name) else { continue };
            let is_constant =
                [Code::CONST_DOUBLE, Code::CONST_WIDE_INT, Code::CONST_POLY_INT].contains(&code);
            if is_constant || codes.format(code) == format.as_bytes() {
                map[code.index()] = Some(number);
            }
        }
        CodeMap(map)
    }

    pub fn real_number(&self, code: Code) -> Option<u8> {
        self.0[code.index()]
    }

    /// Our code for each of cc1's numbers.
    pub fn inverse(&self) -> [Option<Code>; 256] {
        let mut codes = [None; 256];
        for (code, number) in (0..=u8::MAX).zip(self.0) {
            number.into_iter().for_each(|number| codes[usize::from(number)] = Some(Code(code)));
        }
        codes
    }
}

/// cc1's number for each of the source tree's, in an `unspec` and in an `unspec_volatile`. A tree that is a
/// revision away from the compiler often numbers them otherwise.
#[derive(Default)]
pub(super) struct UnspecMap([Vec<u32>; 2]);

impl UnspecMap {
    pub fn new(names: &Names, real: [Vec<String>; 2]) -> UnspecMap {
        /// No pattern of the compiler has this number.
        const MISSING: u32 = i32::MAX as u32;
        let map = |ours: &NameTable, real: Vec<String>| -> Vec<u32> {
            let real = NameTable::new(real);
            (0..)
                .map_while(|number| ours.name(number))
                .map(|name| real.number(name).unwrap_or(MISSING))
                .collect()
        };
        let [real_plain, real_volatile] = real;
        let (plain, volatile) =
            (map(&names.unspecs, real_plain), map(&names.volatile_unspecs, real_volatile));
        // A port without the second enum uses the first for both.
        let volatile = if volatile.is_empty() { plain.clone() } else { volatile };
        UnspecMap([plain, volatile])
    }

    /// The source tree's number for one of cc1's.
    pub fn source_number(&self, code: Code, real: u64) -> u64 {
        let numbers = &self.0[usize::from(code == Code::UNSPEC_VOLATILE)];
        if self.number(code, real) == real {
            return real;
        }
        numbers.iter().position(|&number| u64::from(number) == real).map_or(real, |ours| ours as u64)
    }

    fn number(&self, code: Code, ours: u64) -> u64 {
        self.0[usize::from(code == Code::UNSPEC_VOLATILE)]
            .get(ours as usize)
            .map_or(ours, |&real| real.into())
    }
}

pub(super) struct Encoder<'a> {
    pub arena: &'a Arena,
    pub codes: &'a CodeMap,
    pub unspecs: &'a UnspecMap,
    pub words: &'a mut Vec<u64>,
    /// Gets each node in the order in which the server numbers them, from `first_node` on.
    pub nodes: &'a mut Vec<Rtx>,
    pub first_node: usize,
    /// A bit for each node so far, by its address.
    pub met: [u64; 8],
}

impl Encoder<'_> {
    #[inline(always)]
    fn may_have_met(&mut self, x: Rtx) -> bool {
        let (word, bit) = (&mut self.met[x.word_index() / 64 % 8], 1 << (x.word_index() % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    }

    pub fn node(&mut self, x: Rtx) -> Result<(), Unsendable> {
        /// Sharing is looked for among so many nodes, which keeps a huge insn from taking quadratic time.
        const WINDOW: usize = 512;
        let (arena, code) = (self.arena, self.arena.code(x));
        if x.is_null() {
            self.words.push(NO_NODE);
            return Ok(());
        }
        // Ports compare some nodes by address, so what is shared here must be shared there.
        if self.may_have_met(x)
            && let Some(index) = self.nodes[self.first_node..].iter().take(WINDOW).position(|&node| node == x)
        {
            self.words.push(EARLIER_NODE | (index as u64) << 32);
            return Ok(());
        }
        self.nodes.push(x);
        let number = match self.codes.0[code.index()] {
            _ if arena.is_shared_reg(x) => SHARED_REG,
            Some(number) => number.into(),
            None => return Err(Unsendable(code)),
        };
        let extra = arena.regno(x).unwrap_or(arena.u2(x));
        let (flags, mode) = (u64::from(arena.flags(x).0), u64::from(arena.mode(x).0));
        self.words.push(number | flags << 8 | mode << 16 | u64::from(extra) << 32);

        match code {
            Code::REG => {}
            Code::CONST_INT | Code::CONST_WIDE_INT | Code::CONST_POLY_INT | Code::CONST_DOUBLE => {
                let count = if code == Code::CONST_DOUBLE { 4 } else { arena.field_count(x) };
                self.words.extend_from_slice(&arena.words()[x.word_index() + 1..][..count]);
            }
            Code::CONST_VECTOR => {
                let count = arena.vector_encoding(x).map_or(0, |encoding| encoding.encoded_elements());
                if count == 0 || count > arena.xveclen(x, 0) {
                    return Err(Unsendable(code));
                }
                arena.elements(x, 0).take(count).try_for_each(|element| self.node(element))?;
            }
            // A `label_ref` can refer to the note that a deleted label becomes.
            Code::CODE_LABEL | Code::NOTE => self.words.push(arena.field(x, field::LABEL_NUMBER)),
            Code::INSN | Code::JUMP_INSN | Code::CALL_INSN if self.nodes.len() == self.first_node + 1 => {
                self.insn(x)?
            }
            _ if code.is_in_chain() => return Err(Unsendable(code)),
            _ => self.fields(x)?,
        }
        if code == Code::MEM {
            self.mem_attrs(x);
        }
        Ok(())
    }

    fn insn(&mut self, insn: Rtx) -> Result<(), Unsendable> {
        let field = |index| Rtx::from_address(self.arena.field(insn, index));
        let last = match self.arena.code(insn) {
            Code::JUMP_INSN => Some(field(field::JUMP_LABEL)),
            Code::CALL_INSN => Some(field(field::CALL_USAGE)),
            _ => None,
        };
        let notes = field(field::NOTES);
        self.node(self.arena.pattern(insn))?;
        self.if_sendable(notes);
        last.into_iter().for_each(|x| self.if_sendable(x));
        Ok(())
    }

    /// Notes can hold debugging RTL. No pattern looks at that, so it does not stand in the way.
    fn if_sendable(&mut self, x: Rtx) {
        let (words, nodes) = (self.words.len(), self.nodes.len());
        if self.node(x).is_err() {
            self.words.truncate(words);
            self.nodes.truncate(nodes);
            self.words.push(NO_NODE);
        }
    }

    fn fields(&mut self, x: Rtx) -> Result<(), Unsendable> {
        let arena = self.arena;
        for (index, letter) in arena.format(x).iter().enumerate() {
            let word = arena.field(x, index);
            match letter {
                b'e' | b'u' => self.node(Rtx::from_address(word))?,
                b'E' => {
                    self.words.push(arena.xveclen(x, index) as u64);
                    arena.elements(x, index).try_for_each(|element| self.node(element))?;
                }
                b'i' if matches!(arena.code(x), Code::UNSPEC | Code::UNSPEC_VOLATILE) => {
                    self.words.push(self.unspecs.number(arena.code(x), word));
                }
                b'i' => self.words.push(word),
                b'p' => self.poly(arena.subreg_byte(x).unwrap_or_default()),
                b's' => push_text(self.words, arena.bytes(Str(word as u32))),
                b'L' => {}
                b'0' if matches!(arena.code(x), Code::MEM | Code::SYMBOL_REF) => {}
                _ => return Err(Unsendable(arena.code(x))),
            }
        }
        Ok(())
    }

    fn mem_attrs(&mut self, mem: Rtx) {
        let Some(attrs) = self.arena.mem_attrs(mem) else { return self.words.push(0) };
        self.words.extend([
            1,
            attrs.alignment.into(),
            attrs.address_space.into(),
            attrs.size.is_some().into(),
        ]);
        self.poly(attrs.size.unwrap_or_default());
    }

    fn poly(&mut self, value: Poly) {
        self.words.extend([value.0 as u64, value.1 as u64]);
    }
}
