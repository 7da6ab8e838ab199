//! Interned spellings. Keywords and punctuators are constants, so a parser compares integers.

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) struct Symbol(pub u32);

macro_rules! predefined {
    ($($name:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($name),* }
        /// The symbols that every interner starts with.
        pub(crate) mod sym {
            $(pub const $name: super::Symbol = super::Symbol(super::Position::$name as u32);)*
        }
        const PREDEFINED: &[(Symbol, &str)] = &[$((sym::$name, $text)),*];
    };
}

predefined! {
    END "end of input" GROUP "{...}"
    LPAREN "(" RPAREN ")" LBRACKET "[" RBRACKET "]" LBRACE "{" RBRACE "}" COMMA "," SEMI ";" COLON ":"
    SCOPE "::" QUESTION "?" DOT "." ARROW "->" ELLIPSIS "..." HASH "#" PASTE "##"
    PLUS "+" MINUS "-" STAR "*" SLASH "/" PERCENT "%" AMP "&" PIPE "|" CARET "^" TILDE "~" NOT "!"
    SHL "<<" SHR ">>" LT "<" GT ">" LE "<=" GE ">=" EQ "==" NE "!=" AND "&&" OR "||" INC "++" DEC "--"
    ASSIGN "=" PLUS_ASSIGN "+=" MINUS_ASSIGN "-=" STAR_ASSIGN "*=" SLASH_ASSIGN "/=" PERCENT_ASSIGN "%="
    AMP_ASSIGN "&=" PIPE_ASSIGN "|=" CARET_ASSIGN "^=" SHL_ASSIGN "<<=" SHR_ASSIGN ">>="

    VOID "void" BOOL "bool" CHAR "char" SHORT "short" INT "int" LONG "long" SIGNED "signed"
    UNSIGNED "unsigned" FLOAT "float" DOUBLE "double" AUTO "auto" CONST "const" VOLATILE "volatile"
    STRUCT "struct" CLASS "class" UNION "union" ENUM "enum" TYPENAME "typename" DECLTYPE "decltype"
    TYPEOF "__typeof" TYPEDEF "typedef" STATIC "static" EXTERN "extern" INLINE "inline"
    CONSTEXPR "constexpr" VIRTUAL "virtual" EXPLICIT "explicit" FRIEND "friend" MUTABLE "mutable"
    REGISTER "register"
    TEMPLATE "template" NAMESPACE "namespace" USING "using" OPERATOR "operator" PUBLIC "public"
    PRIVATE "private" PROTECTED "protected" STATIC_ASSERT "static_assert" NOEXCEPT "noexcept" THROW "throw"
    IF "if" ELSE "else" WHILE "while" DO "do" FOR "for" SWITCH "switch" CASE "case" DEFAULT "default"
    BREAK "break" CONTINUE "continue" RETURN "return" GOTO "goto"
    SIZEOF "sizeof" THIS "this" TRUE "true" FALSE "false" NULLPTR "nullptr" NEW "new" DELETE "delete"
    STATIC_CAST "static_cast" CONST_CAST "const_cast" REINTERPRET_CAST "reinterpret_cast"

    FINAL "final" OVERRIDE "override" BEGIN "begin" END_MEMBER "end" DEFINED "defined"
    VA_ARGS "__VA_ARGS__" LINE "__LINE__" FILE "__FILE__" VARIADIC_ARGUMENTS "__variadic_arguments"
    INTEGER_CLASS "__integer_class" ALLOCATE "__allocate" INITIALIZER_LIST "initializer_list"
    CONSTRUCTOR "constructor " DESTRUCTOR "destructor " CONVERSION "operator T"
    CALL "operator ()" SUBSCRIPT "operator []" ANONYMOUS "(anonymous)"
}

impl Symbol {
    pub fn is_keyword(self) -> bool {
        (sym::VOID..=sym::REINTERPRET_CAST).contains(&self)
    }

    /// A keyword that can only start a declaration or a type.
    pub fn is_specifier(self) -> bool {
        (sym::VOID..=sym::REGISTER).contains(&self)
    }
}

pub(crate) struct Interner {
    /// Each symbol with its hash, so that growing reads no text.
    numbers: HashTable<(u32, Symbol)>,
    /// Half of all tokens have one character.
    single: [Option<Symbol>; 128],
    /// All spellings, and where each starts and ends.
    texts: String,
    bounds: Vec<u32>,
}

/// The table takes its tag from the high bits and its slot from the low ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Interner {
    pub fn new() -> Self {
        let mut interner = Interner {
            numbers: HashTable::new(),
            single: [None; 128],
            texts: String::new(),
            bounds: vec![0],
        };
        for &(symbol, text) in PREDEFINED {
            assert_eq!(interner.intern(text), symbol);
        }
        interner
    }

    #[inline]
    pub fn intern(&mut self, text: &str) -> Symbol {
        if let &[byte] = text.as_bytes() {
            let symbol = self.single[usize::from(byte)].unwrap_or_else(|| self.push(text));
            return *self.single[usize::from(byte)].insert(symbol);
        }
        let hash = FxBuildHasher.hash_one(text.as_bytes()) as u32;
        let is_it = |&(other, symbol): &(u32, Symbol)| other == hash && self.text(symbol) == text;
        if let Some(&(_, symbol)) = self.numbers.find(spread(hash), is_it) {
            return symbol;
        }
        let symbol = self.push(text);
        self.numbers.insert_unique(spread(hash), (hash, symbol), |&(hash, _)| spread(hash));
        symbol
    }

    fn push(&mut self, text: &str) -> Symbol {
        self.texts.push_str(text);
        self.bounds.push(self.texts.len() as u32);
        Symbol(self.bounds.len() as u32 - 2)
    }

    #[inline]
    pub fn text(&self, symbol: Symbol) -> &str {
        let index = symbol.0 as usize;
        &self.texts[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }
}
