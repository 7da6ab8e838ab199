//! RTL codes, and what a tree's `rtl.def` says about them.

use rustc_hash::FxHashMap;
use std::fmt;

/// An RTL code. The numbers are the same for every GCC version, and are not cc1's own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Code(pub u8);

macro_rules! known_codes {
    ($($name:ident)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "GCC's spelling")]
        enum Numbering { $($name),* }
        impl Code { $(pub const $name: Code = Code(Numbering::$name as u8);)* }
        const KNOWN: &[&str] = &[$(stringify!($name)),*];
    };
}

// Ports compare codes with `<`, so this keeps the order of `rtl.def`.
known_codes! {
    UNKNOWN VALUE DEBUG_EXPR EXPR_LIST INSN_LIST INT_LIST SEQUENCE ADDRESS DEBUG_INSN INSN JUMP_INSN
    CALL_INSN JUMP_TABLE_DATA BARRIER CODE_LABEL NOTE COND_EXEC PARALLEL ASM_INPUT ASM_OPERANDS UNSPEC
    UNSPEC_VOLATILE ADDR_VEC ADDR_DIFF_VEC PREFETCH SET USE CLOBBER CALL RETURN SIMPLE_RETURN EH_RETURN
    TRAP_IF CONST_INT CONST_WIDE_INT CONST_POLY_INT CONST_FIXED CONST_DOUBLE CONST_VECTOR CONST_STRING CONST
    PC REG SCRATCH SUBREG STRICT_LOW_PART CONCAT CONCATN MEM LABEL_REF SYMBOL_REF IF_THEN_ELSE COMPARE PLUS
    MINUS NEG MULT SS_MULT US_MULT SMUL_HIGHPART UMUL_HIGHPART DIV SS_DIV US_DIV MOD UDIV UMOD AND IOR XOR
    NOT ASHIFT ROTATE ASHIFTRT LSHIFTRT ROTATERT SMIN SMAX UMIN UMAX PRE_DEC PRE_INC POST_DEC POST_INC
    PRE_MODIFY POST_MODIFY NE EQ GE GT LE LT LTGT GEU GTU LEU LTU UNORDERED ORDERED UNEQ UNGE UNGT UNLE UNLT
    SIGN_EXTEND ZERO_EXTEND TRUNCATE FLOAT_EXTEND FLOAT_TRUNCATE FLOAT FIX UNSIGNED_FLOAT UNSIGNED_FIX
    FRACT_CONVERT UNSIGNED_FRACT_CONVERT SAT_FRACT UNSIGNED_SAT_FRACT ABS SQRT BSWAP BITREVERSE FFS CLRSB
    CLZ CTZ POPCOUNT PARITY SIGN_EXTRACT ZERO_EXTRACT HIGH LO_SUM VEC_MERGE VEC_SELECT VEC_CONCAT
    VEC_DUPLICATE VEC_SERIES SS_PLUS US_PLUS SS_MINUS SS_NEG US_NEG SS_ABS SS_ASHIFT US_ASHIFT US_MINUS
    SS_TRUNCATE US_TRUNCATE FMA COPYSIGN VAR_LOCATION DEBUG_IMPLICIT_PTR ENTRY_VALUE DEBUG_PARAMETER_REF
    DEBUG_MARKER
}

impl Code {
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Whether this is an insn with a pattern that recog looks at.
    #[inline]
    pub fn is_real_insn(self) -> bool {
        matches!(self, Code::INSN | Code::JUMP_INSN | Code::CALL_INSN)
    }

    /// Whether this is a link of a list, such as an insn's notes.
    pub fn is_list(self) -> bool {
        matches!(self, Code::EXPR_LIST | Code::INSN_LIST | Code::INT_LIST)
    }

    /// The field that holds an `asm`'s place in the source; the arena keeps it as a string.
    pub(crate) fn location_field(self) -> Option<usize> {
        match self {
            Code::ASM_INPUT => Some(1),
            Code::ASM_OPERANDS => Some(6),
            _ => None,
        }
    }

    /// Whether this can be a member of a function's chain of insns.
    pub fn is_in_chain(self) -> bool {
        (Code::DEBUG_INSN..=Code::NOTE).contains(&self)
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match KNOWN.get(self.index()) {
            Some(name) => f.write_str(name),
            None => write!(f, "Code({})", self.0),
        }
    }
}

/// GCC's `rtx_class`, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodeClass {
    Compare,
    CommutativeCompare,
    Binary,
    Commutative,
    Unary,
    Extra,
    Match,
    Insn,
    Object,
    Constant,
    Ternary,
    Bitfield,
    AutoIncrement,
}

impl CodeClass {
    fn from_name(name: &str) -> Option<CodeClass> {
        Some(match name {
            "RTX_COMPARE" => Self::Compare,
            "RTX_COMM_COMPARE" => Self::CommutativeCompare,
            "RTX_BIN_ARITH" => Self::Binary,
            "RTX_COMM_ARITH" => Self::Commutative,
            "RTX_UNARY" => Self::Unary,
            "RTX_EXTRA" => Self::Extra,
            "RTX_MATCH" => Self::Match,
            "RTX_INSN" => Self::Insn,
            "RTX_OBJ" => Self::Object,
            "RTX_CONST_OBJ" => Self::Constant,
            "RTX_TERNARY" => Self::Ternary,
            "RTX_BITFIELD_OPS" => Self::Bitfield,
            "RTX_AUTOINC" => Self::AutoIncrement,
            _ => return None,
        })
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Compare | Self::CommutativeCompare)
    }
}

/// One entry of `rtl.def`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeInfo {
    /// As C++ spells it: `PLUS`.
    pub enum_name: String,
    /// As RTL spells it: `plus`.
    pub name: String,
    /// A letter for each field.
    pub format: String,
    pub class: CodeClass,
    /// False for a code that only other versions of GCC have.
    pub present: bool,
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("rtl.def:{line}: {message}")]
pub struct CodesError {
    pub line: usize,
    pub message: String,
}

/// The codes of one source tree.
#[derive(Clone, Debug)]
pub struct Codes {
    table: Vec<CodeInfo>,
    in_tree_order: Vec<Code>,
    generator_only: Vec<CodeInfo>,
    by_name: FxHashMap<Box<[u8]>, Code>,
}

/// The formats that the arena's constructors and accessors rely on; `L` counts as `i`.
const FIXED_FORMATS: &[(Code, &str)] = &[
    (Code::INSN, "uuBeiie"),
    (Code::JUMP_INSN, "uuBeiie0"),
    (Code::CALL_INSN, "uuBeiiee"),
    (Code::CODE_LABEL, "uuB00is"),
    (Code::NOTE, "uuB0ni"),
    (Code::DEBUG_INSN, "uuBeiie"),
    (Code::JUMP_TABLE_DATA, "uuBe0000"),
    (Code::BARRIER, "uu00000"),
    (Code::PARALLEL, "E"),
    (Code::UNSPEC, "Ei"),
    (Code::UNSPEC_VOLATILE, "Ei"),
    (Code::SET, "ee"),
    (Code::CONST_INT, "w"),
    (Code::CONST_VECTOR, "E"),
    (Code::REG, "r"),
    (Code::SUBREG, "ep"),
    (Code::MEM, "e0"),
    (Code::LABEL_REF, "u"),
    (Code::SYMBOL_REF, "s0"),
];

impl Codes {
    /// Reads the text of `gcc/rtl.def`.
    pub fn parse(text: &str) -> Result<Codes, CodesError> {
        let absent = |name: &&str| CodeInfo {
            enum_name: name.to_string(),
            name: name.to_lowercase(),
            format: String::new(),
            class: CodeClass::Extra,
            present: false,
        };
        let mut codes = Codes {
            table: KNOWN.iter().map(absent).collect(),
            in_tree_order: Vec::new(),
            generator_only: Vec::new(),
            by_name: FxHashMap::default(),
        };
        let mut in_generator_part = false;
        let mut last_line = 0;
        for (line, content) in (1..).zip(without_comments(text).lines()) {
            last_line = line;
            let error = |message: &str| CodesError { line, message: message.into() };
            let content = content.trim();
            if let Some(directive) = content.strip_prefix('#') {
                in_generator_part = match directive.split_whitespace().collect::<Vec<_>>()[..] {
                    ["ifdef", "GENERATOR_FILE"] => true,
                    ["endif"] => false,
                    _ => return Err(error("only `#ifdef GENERATOR_FILE` and `#endif` are understood here")),
                };
            } else if !content.is_empty() {
                let info = parse_entry(content)
                    .ok_or_else(|| error("expected DEF_RTL_EXPR(NAME, \"name\", \"format\", CLASS)"))?;
                if in_generator_part {
                    codes.generator_only.push(info);
                } else {
                    codes.add(info).map_err(error)?;
                }
            }
        }
        for &(code, format) in FIXED_FORMATS {
            if codes.info(code).format.replace('L', "i") != format {
                let message = format!("{code:?} must be defined, with the format \"{format}\"");
                return Err(CodesError { line: last_line, message });
            }
        }
        Ok(codes)
    }

    fn add(&mut self, info: CodeInfo) -> Result<(), &'static str> {
        let index = self.table.iter().position(|known| known.enum_name == info.enum_name);
        let index = index.unwrap_or(self.table.len());
        let code = Code(index.try_into().map_err(|_| "more than 256 codes")?);
        if self.in_tree_order.contains(&code) {
            return Err("this code is defined twice");
        }
        self.by_name.insert(info.name.as_bytes().into(), code);
        self.in_tree_order.push(code);
        match self.table.get_mut(index) {
            Some(slot) => *slot = info,
            None => self.table.push(info),
        }
        Ok(())
    }

    #[inline]
    pub fn info(&self, code: Code) -> &CodeInfo {
        &self.table[code.index()]
    }

    pub fn name(&self, code: Code) -> &str {
        &self.info(code).name
    }

    /// Empty for a number that is no code, since evaluated C++ can store any byte as one.
    #[inline]
    pub fn format(&self, code: Code) -> &[u8] {
        self.table.get(code.index()).map_or(&[], |info| info.format.as_bytes())
    }

    #[inline]
    pub fn class(&self, code: Code) -> CodeClass {
        self.info(code).class
    }

    /// The code that RTL spells `name`, if this tree has it.
    #[inline]
    pub fn by_name(&self, name: impl AsRef<[u8]>) -> Option<Code> {
        self.by_name.get(name.as_ref()).copied()
    }

    /// Every entry, absent ones included; the index is the code.
    pub fn table(&self) -> &[CodeInfo] {
        &self.table
    }

    /// The tree's codes; the index is cc1's own number for each.
    pub fn in_tree_order(&self) -> &[Code] {
        &self.in_tree_order
    }

    /// The entries that only machine descriptions use, such as `match_operand`. They have no `Code`.
    pub fn generator_only(&self) -> &[CodeInfo] {
        &self.generator_only
    }
}

/// Drops `/* */` comments and keeps the line numbers.
pub(crate) fn without_comments(mut text: &str) -> String {
    text = text.trim_start_matches('\u{feff}');
    let mut kept = String::new();
    while let Some((before, rest)) = text.split_once("/*") {
        let (comment, after) = rest.split_once("*/").unwrap_or((rest, ""));
        kept.push_str(before);
        kept.extend(comment.matches('\n'));
        text = after;
    }
    kept + text
}

fn parse_entry(line: &str) -> Option<CodeInfo> {
    let arguments = line.strip_prefix("DEF_RTL_EXPR")?.trim_start().strip_prefix('(')?.strip_suffix(')')?;
    let [enum_name, name, format, class] = arguments.split(',').map(str::trim).collect::<Vec<_>>()[..] else {
        return None;
    };
    let unquoted = |text: &str| Some(text.strip_prefix('"')?.strip_suffix('"')?.to_string());
    // A `real_value` fills four words on a 64-bit host.
    let format = if format == "CONST_DOUBLE_FORMAT" { "wwww".into() } else { unquoted(format)? };
    Some(CodeInfo {
        enum_name: enum_name.into(),
        name: unquoted(name)?,
        format,
        class: CodeClass::from_name(class)?,
        present: true,
    })
}
