//! The functions of the prelude that are written in Rust: memory, text, and making RTL.

use insnfuzz_cxx::{Evaluate, Host, Scalar};
use insnfuzz_rtl::{Code, Mode, Poly, Real, Rtx};

use super::{Declaration, Fault, Native};
use crate::Engine;

/// The value of `asm_out_file`.
pub(super) const ASSEMBLY_FILE: u64 = insnfuzz_cxx::UNKNOWN_POINTER + 1;

/// The facts that the prelude assumes: the name of each one's number there, and what an answer calls it.
pub(super) const ASSUMPTIONS: [(&str, &str); 5] = [
    ("ASSUMED_FUNCTION", crate::ASSUMED_FUNCTION_STATE),
    ("ASSUMED_HOTNESS", crate::ASSUMED_HOTNESS),
    ("ASSUMED_SYMBOL_DECL", crate::ASSUMED_SYMBOL_DECL),
    ("ASSUMED_MEM_EXPR", "memory expression"),
    ("ASSUMED_POOL_ENTRY", crate::ASSUMED_POOL_ENTRY),
];

/// The most words that one call may add to the arena, and that the arena may grow to by evaluation.
const MAX_WORDS: u64 = 1 << 16;
const MAX_ARENA_WORDS: usize = 1 << 27;

type Run = fn(&mut Engine, u32, &[u64]) -> Result<u64, Fault>;

pub(super) fn declare(name: &str) -> Option<Declaration> {
    let (signature, run) = plumbing(name).or_else(|| constructor(name))?;
    let (result, parameters) = signature.split_at(signature.find('(')?);
    Some(Declaration {
        text: format!("{result} {name} {parameters};"),
        native: Some(Native { run, data: 0 }),
    })
}

fn plumbing(name: &str) -> Option<(&'static str, Run)> {
    Some(match name {
        "__abort" => ("void (const char *)", |engine, _, a| {
            Err(Fault::Abort { what: engine.c_string(a[0])?, place: String::new() })
        }),
        "__unsupported" => {
            ("void (const char *)", |engine, _, a| Err(Fault::unsupported(engine.c_string(a[0])?)))
        }
        "__invalid" => ("void (const char *, ...)", |engine, _, a| {
            Err(Fault::Invalid { what: engine.message(a)?, place: String::new() })
        }),
        "output_operand_lossage" => {
            ("void (const char *, ...)", |engine, _, a| Err(Fault::Lossage(engine.message(a)?)))
        }

        "__call_back" => ("long (long, long, long, long)", |engine, _, a| {
            engine.runtime.callback.clone().ok_or_else(|| Fault::unsupported("a call back"))?(engine, a)
        }),

        "__leading_zeros" => ("int (unsigned long)", |_, _, a| Ok(a[0].leading_zeros().into())),
        "__trailing_zeros" => ("int (unsigned long)", |_, _, a| Ok(a[0].trailing_zeros().into())),

        "__divide" => ("void (const long *, const long *, long *)", |engine, _, a| {
            let mut number = |address| {
                engine.words(address, 2).map(|words| u128::from(words[0]) | u128::from(words[1]) << 64)
            };
            let quotient = number(a[0])?.checked_div(number(a[1])?).unwrap_or(0);
            engine.checked(|e| e.write_bytes(a[2], &quotient.to_le_bytes())).map(|()| 0)
        }),
        "__remember" => ("void (const void *, long, const void *)", |engine, _, a| {
            engine.emitter.notes.insert([a[0], a[1]], a[2]);
            Ok(0)
        }),
        "__recall" => ("void * (const void *, long)", |engine, _, a| {
            Ok(engine.emitter.notes.get(&[a[0], a[1]]).copied().unwrap_or(0))
        }),
        "__allocate" => {
            ("void * (size_t)", |engine, _, a| engine.checked(|e| e.machine().allocate(a[0] as usize)))
        }
        "memcpy" => ("void * (void *, const void *, size_t)", |engine, _, a| {
            engine.checked(|e| e.copy_bytes(a[0], a[1], a[2] as usize)).map(|()| a[0])
        }),
        "memset" => ("void * (void *, int, size_t)", |engine, _, a| {
            engine.checked(|e| e.fill_bytes(a[0], a[1] as u8, a[2] as usize)).map(|()| a[0])
        }),
        "strlen" => {
            ("size_t (const char *)", |engine, _, a| engine.checked(|e| Ok(e.string(a[0])?.len() as u64)))
        }
        "vsnprintf" => ("int (char *, size_t, const char *, va_list)", |engine, _, a| {
            let mut text = Vec::with_capacity(64);
            engine.checked(|e| e.format(a[2], a[3], &mut text))?;
            let length = text.len();
            if let Some(room) = (a[1] as usize).checked_sub(1) {
                text.truncate(room);
                text.push(0);
                engine.checked(|e| e.write_bytes(a[0], &text))?;
            }
            Ok(length as u64)
        }),
        "vfprintf" => ("int (FILE *, const char *, va_list)", |engine, _, a| {
            engine.write_to(a[0], |e, out| e.format(a[1], a[2], out))
        }),
        "fputs" => ("int (const char *, FILE *)", |engine, _, a| {
            engine.write_to(a[1], |e, out| e.append_string(a[0], out))
        }),
        "fputc" => ("int (int, FILE *)", |engine, _, a| {
            let put = |_: &mut Engine, out: &mut Vec<u8>| {
                out.push(a[0] as u8);
                Ok(())
            };
            engine.write_to(a[1], put).map(|_| a[0])
        }),
        _ => return None,
    })
}

fn constructor(name: &str) -> Option<(&'static str, Run)> {
    Some(match name {
        "__rtl_words" => ("void * (size_t)", |engine, _, a| {
            engine.room(a[0]).map(|count| engine.rtl.alloc_words(count).into())
        }),
        "rtx_alloc" => ("rtx (rtx_code)", |engine, _, a| {
            let known =
                u8::try_from(a[0]).ok().filter(|&code| usize::from(code) < engine.rtl.codes().table().len());
            let code = known.ok_or_else(|| invalid(format!("{} is used as an rtx code", a[0])))?;
            engine.room(16).map(|_| engine.rtl.alloc(Code(code), Mode::VOID).address())
        }),
        "shallow_copy_rtx" => ("rtx (const_rtx)", |engine, _, a| {
            let x = engine.rtx_argument(a[0])?;
            engine.room(16).map(|_| engine.rtl.shallow_copy(x).address())
        }),
        "gen_rtx_CONST_INT" => {
            ("rtx (machine_mode, long)", |engine, _, a| Ok(engine.rtl.const_int(a[1] as i64).address()))
        }
        "gen_rtx_REG" => ("rtx (machine_mode, unsigned int)", |engine, _, a| {
            engine.mode_argument(a[0]).map(|mode| engine.rtl.reg(mode, a[1] as u32).address())
        }),
        "gen_raw_REG" => ("rtx (machine_mode, unsigned int)", |engine, _, a| {
            engine.mode_argument(a[0]).map(|mode| engine.rtl.unshared_reg(mode, a[1] as u32).address())
        }),
        "__symbol_ref" => ("rtx (machine_mode, const char *)", |engine, _, a| {
            let (mode, name) = (engine.mode_argument(a[0])?, engine.c_string(a[1])?);
            Ok(engine.rtl.symbol_ref(mode, name, 0).address())
        }),
        "__const_poly_int" => ("rtx (machine_mode, long, long)", |engine, _, a| {
            engine
                .mode_argument(a[0])
                .map(|mode| engine.rtl.const_poly_int(mode, Poly(a[1] as i64, a[2] as i64)).address())
        }),
        "__const_wide_int" => ("rtx (const long *, int)", |engine, _, a| {
            let words: Vec<i64> = engine.words(a[0], a[1])?.into_iter().map(|word| word as i64).collect();
            Ok(engine.rtl.const_wide_int(&words).address())
        }),
        "__small_float" => ("rtx (machine_mode, int)", |engine, _, a| {
            engine
                .mode_argument(a[0])
                .map(|mode| engine.rtl.const_double(mode, Real::from_f64(a[1] as f64)).address())
        }),
        "const_double_from_real_value" => ("rtx (real_value, machine_mode)", |engine, _, a| {
            let (words, mode) = (engine.words(a[0], 4)?, engine.mode_argument(a[1])?);
            Ok(engine.rtl.const_double_of_words(mode, [words[0], words[1], words[2], words[3]]).address())
        }),
        "__const_vector" => ("rtx (machine_mode, int, const rtx *, int)", |engine, _, a| {
            let (mode, words) = (engine.mode_argument(a[0])?, engine.words(a[2], a[3])?);
            let elements =
                words.into_iter().map(|word| engine.rtx_argument(word)).collect::<Result<Vec<_>, _>>()?;
            if a[1] == 0 || !a[3].is_multiple_of(a[1]) || !engine.rtl.modes().class(mode).is_vector() {
                return Err(invalid("a const_vector is made of the wrong elements or mode".to_owned()));
            }
            Ok(engine.rtl.const_vector_encoded(mode, a[1] as usize, &elements).address())
        }),
        _ => return None,
    })
}

fn invalid(what: String) -> Fault {
    Fault::Invalid { what, place: String::new() }
}

impl Engine {
    /// An `rtx` from C++ that must not be null.
    #[inline]
    pub fn rtx_argument(&self, address: u64) -> Result<Rtx, Fault> {
        let inside = (Rtx::PC.address()..self.rtl.used_words() as u64 * 8).contains(&address);
        match address {
            _ if inside && address.is_multiple_of(8) => Ok(Rtx::from_address(address)),
            0 => Err(invalid("a null rtx is used".to_owned())),
            _ => Err(invalid("something else is used as an rtx".to_owned())),
        }
    }

    #[inline]
    pub(crate) fn mode_argument(&self, number: u64) -> Result<Mode, Fault> {
        let known = (number < self.rtl.modes().len() as u64).then_some(Mode(number as u16));
        known.ok_or_else(|| invalid(format!("{number} is used as a machine mode")))
    }

    #[inline]
    fn room(&self, words: u64) -> Result<usize, Fault> {
        let fits = words <= MAX_WORDS && self.rtl.used_words() < MAX_ARENA_WORDS;
        if fits { Ok(words as usize) } else { Err(Fault::unsupported("this much RTL")) }
    }

    /// Reads an array of rtxes.
    #[inline]
    pub(crate) fn read_rtxes(&mut self, address: u64, out: &mut [Rtx]) -> Result<(), Fault> {
        if let Ok(bytes) = self.bytes_from(address, 8 * out.len()) {
            out.iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(x, &word)| *x = Rtx::from_address(u64::from_le_bytes(word)));
            return Ok(());
        }
        self.words(address, out.len() as u64).map(drop)
    }

    pub fn words(&mut self, address: u64, count: u64) -> Result<smallvec::SmallVec<[u64; 16]>, Fault> {
        let count = self.room(count)?;
        self.checked(|engine| {
            (0..count as u64).map(|index| engine.load(address.wrapping_add(8 * index), Scalar::U64)).collect()
        })
    }

    /// An array of words that lasts until the next query.
    pub fn new_words(&mut self, words: &[u64]) -> Result<u64, Fault> {
        self.checked(|engine| {
            let address = engine.machine().allocate(size_of_val(words))?;
            engine.write_bytes(address, bytemuck::cast_slice(words)).map(|()| address)
        })
    }

    /// The text of a format and its arguments.
    fn message(&mut self, arguments: &[u64]) -> Result<String, Fault> {
        let mut text = Vec::new();
        self.checked(|engine| engine.format(arguments[0], arguments[1], &mut text))?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// Gives the number of bytes that `write` has added.
    #[inline(always)]
    fn write_to(
        &mut self,
        file: u64,
        write: impl FnOnce(&mut Self, &mut Vec<u8>) -> insnfuzz_cxx::Result<()>,
    ) -> Result<u64, Fault> {
        let mut text = std::mem::take(&mut self.runtime.text);
        let (before, written) = (text.len(), write(self, &mut text));
        self.runtime.text = text;
        self.checked(|_| written)?;
        if file != ASSEMBLY_FILE || before > 1 << 24 {
            return Err(Fault::unsupported("output that is not an insn's assembly"));
        }
        Ok((self.runtime.text.len() - before) as u64)
    }
}
