//! Splits tokens into declarations and guesses the names that each declares, knowing no types. Only the
//! declarations of names that are looked up are ever parsed. A guess may err towards too many names.

use crate::preprocess::lexer::{Kind, Token};
use crate::preprocess::{Preprocessor, Range};
use crate::symbol::{Symbol, sym};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Declared {
    Ordinary(Symbol),
    /// A class or enumeration.
    Tag(Symbol),
    /// `owner::name`, defined outside `owner`.
    Member {
        owner: Symbol,
        name: Symbol,
    },
}

#[derive(Clone, Default, Debug)]
pub(crate) struct Outline {
    /// The parameters of each `template <...>`.
    pub headers: SmallVec<[Range; 1]>,
    /// The rest of the declaration.
    pub tokens: Range,
    /// A constructor, destructor or conversion function starts with its name.
    pub untyped: bool,
    /// In a class, this would take room in the objects.
    pub data: bool,
    pub friend: bool,
    pub is_virtual: bool,
    /// An unnamed class that declares nothing: its members belong to the class around it.
    pub anonymous: bool,
}

pub(crate) enum Item {
    /// No name stands for `extern "C"` and for namespaces whose members need no qualification.
    Namespace(Option<Symbol>, Range),
    UsingNamespace(Range),
    Declaration(Outline, Vec<Declared>),
}

/// The position after the bracket that closes the one at `at`, or after that token if it is no bracket.
pub(crate) fn skip_balanced(tokens: &[Token], mut at: u32, end: u32) -> u32 {
    let mut depth = 0u32;
    while at < end {
        match tokens[at as usize].symbol() {
            sym::LPAREN | sym::LBRACKET | sym::LBRACE => depth += 1,
            sym::RPAREN | sym::RBRACKET | sym::RBRACE => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
        if depth == 0 {
            break;
        }
    }
    at
}

pub(crate) struct Indexer<'a> {
    text: &'a mut Preprocessor,
    at: u32,
    end: u32,
    /// The class whose members these are.
    class: Option<Symbol>,
}

impl<'a> Indexer<'a> {
    pub fn items(text: &'a mut Preprocessor, range: Range, class: Option<Symbol>) -> Vec<Item> {
        let mut indexer = Indexer { text, at: range.start, end: range.end, class };
        let mut items = Vec::new();
        while indexer.at < indexer.end {
            let before = indexer.at;
            items.extend(indexer.item());
            indexer.at = indexer.at.max(before + 1);
        }
        items
    }

    fn token(&self, ahead: u32) -> Option<Token> {
        (self.at + ahead < self.end).then(|| self.text.tokens[(self.at + ahead) as usize])
    }

    fn peek(&self, ahead: u32) -> Symbol {
        self.token(ahead).map_or(sym::END, Token::symbol)
    }

    fn eat(&mut self, symbol: Symbol) -> bool {
        let found = self.peek(0) == symbol;
        self.at += u32::from(found);
        found
    }

    fn skip(&mut self) {
        self.at = skip_balanced(&self.text.tokens, self.at, self.end);
    }

    fn skip_until(&mut self, stops: &[Symbol]) {
        while self.at < self.end && !stops.contains(&self.peek(0)) {
            self.skip();
        }
    }

    fn at_braces(&self) -> bool {
        matches!(self.peek(0), sym::LBRACE | sym::GROUP)
    }

    fn skip_angles(&mut self) {
        let mut depth = 0i32;
        while !matches!(self.peek(0), sym::END | sym::SEMI) {
            depth += match self.peek(0) {
                sym::LT => 1,
                sym::GT => -1,
                sym::SHR => -2,
                _ => 0,
            };
            self.skip();
            if depth <= 0 {
                return;
            }
        }
    }

    fn item(&mut self) -> Option<Item> {
        let is_string = |token: Option<Token>| token.is_some_and(|token| token.kind == Kind::String);
        match (self.peek(0), self.peek(1)) {
            (sym::SEMI, _) | (sym::PUBLIC | sym::PRIVATE | sym::PROTECTED | sym::COLON, _) => None,
            (sym::NAMESPACE, _) | (sym::INLINE, sym::NAMESPACE) => self.namespace(),
            (sym::EXTERN, _) if is_string(self.token(1)) => {
                self.at += 2;
                if self.peek(0) == sym::LBRACE { self.namespace() } else { Some(self.declaration()) }
            }
            (sym::USING, sym::NAMESPACE) => {
                let start = self.at + 2;
                self.skip_until(&[sym::SEMI]);
                Some(Item::UsingNamespace(Range { start, end: self.at }))
            }
            (sym::STATIC_ASSERT, _) | (sym::EXTERN, sym::TEMPLATE) => self.skip_statement(),
            (sym::TEMPLATE, next) if next != sym::LT => self.skip_statement(),
            _ => Some(self.declaration()),
        }
    }

    fn skip_statement(&mut self) -> Option<Item> {
        self.skip_until(&[sym::SEMI]);
        None
    }

    fn namespace(&mut self) -> Option<Item> {
        let name = (self.peek(0) == sym::NAMESPACE && self.peek(1) != sym::LBRACE).then(|| self.peek(1));
        self.skip_until(&[sym::LBRACE, sym::GROUP, sym::SEMI]);
        self.braces().map(|inside| Item::Namespace(name, inside))
    }

    fn braces(&mut self) -> Option<Range> {
        let (token, start) = (self.token(0)?, self.at + 1);
        self.skip();
        match token.symbol() {
            sym::GROUP => self.text.expand_group(token).ok(),
            sym::LBRACE => Some(Range { start, end: (self.at - 1).max(start) }),
            _ => None,
        }
    }

    fn declaration(&mut self) -> Item {
        let mut outline = Outline { data: true, ..Outline::default() };
        while self.peek(0) == sym::TEMPLATE && self.peek(1) == sym::LT {
            self.at += 1;
            let start = self.at + 1;
            self.skip_angles();
            // The closing `>` stays in the range, since it may be half of a `>>`.
            outline.headers.push(Range { start, end: self.at });
            outline.data = false;
        }
        let start = self.at;
        let mut names = Vec::new();
        if self.eat(sym::USING) {
            outline.data = false;
            self.eat(sym::TYPENAME);
            names.extend(self.name().map(|(owner, name)| {
                Declared::Ordinary(if owner == Some(name) { sym::CONSTRUCTOR } else { name })
            }));
            self.skip_until(&[sym::SEMI]);
        } else {
            self.specifiers(&mut outline, &mut names);
            self.declarators(&mut outline, &mut names);
        }
        outline.tokens = Range { start, end: self.at };
        Item::Declaration(outline, names)
    }

    /// A possibly qualified name: its last qualifier and its last part.
    fn name(&mut self) -> Option<(Option<Symbol>, Symbol)> {
        let mut owner = None;
        self.eat(sym::SCOPE);
        loop {
            self.eat(sym::TEMPLATE);
            if self.eat(sym::TILDE) {
                self.skip();
                return Some((owner, sym::DESTRUCTOR));
            }
            if self.eat(sym::OPERATOR) {
                let (name, length) = operator_name(self.peek(0), self.peek(1));
                self.at += length;
                self.skip_until(&[sym::LPAREN, sym::SEMI]);
                return Some((owner, name));
            }
            let name = self.token(0).filter(|token| token.is_identifier())?.symbol();
            self.at += 1;
            if self.peek(0) == sym::LT {
                self.skip_angles();
            }
            if !self.eat(sym::SCOPE) {
                return Some((owner, name));
            }
            owner = Some(name);
        }
    }

    fn specifiers(&mut self, outline: &mut Outline, names: &mut Vec<Declared>) {
        let mut typed = false;
        loop {
            match self.peek(0) {
                sym::STRUCT | sym::CLASS | sym::UNION | sym::ENUM => {
                    self.tag(outline, names);
                    typed = true;
                }
                sym::DECLTYPE | sym::TYPEOF => {
                    self.at += 1;
                    self.skip();
                    typed = true;
                }
                sym::LBRACKET if self.peek(1) == sym::LBRACKET => self.skip(),
                word if word.is_specifier() => {
                    typed |= (sym::VOID..=sym::AUTO).contains(&word);
                    outline.data &= !matches!(word, sym::TYPEDEF | sym::STATIC | sym::FRIEND);
                    outline.friend |= word == sym::FRIEND;
                    outline.is_virtual |= word == sym::VIRTUAL;
                    self.at += 1;
                }
                _ if typed => return,
                _ => {
                    let start = self.at;
                    let Some((owner, name)) = self.name() else { return };
                    let constructs =
                        Some(name) == owner.or(self.class) && !matches!(self.peek(1), sym::STAR | sym::AMP);
                    if self.peek(0) == sym::LPAREN
                        && (constructs || matches!(name, sym::DESTRUCTOR | sym::CONVERSION))
                    {
                        (self.at, outline.untyped) = (start, true);
                        return;
                    }
                    typed = true;
                }
            }
        }
    }

    fn tag(&mut self, outline: &mut Outline, names: &mut Vec<Declared>) {
        let is_enum = self.peek(0) == sym::ENUM;
        self.at += 1;
        let scoped = is_enum && (self.eat(sym::CLASS) || self.eat(sym::STRUCT));
        let name = self.name();
        self.eat(sym::FINAL);
        if self.peek(0) == sym::COLON && self.token(1).is_some_and(|token| token.kind != Kind::Number) {
            self.skip_until(&[sym::LBRACE, sym::GROUP, sym::SEMI]);
        }
        if !self.at_braces() && self.peek(0) != sym::SEMI {
            return;
        }
        names.extend(name.map(|(owner, name)| {
            owner.map_or(Declared::Tag(name), |owner| Declared::Member { owner, name })
        }));
        if !self.at_braces() {
            return;
        }
        if !is_enum || scoped {
            self.skip();
            outline.anonymous = name.is_none() && self.peek(0) == sym::SEMI;
        } else if let Some(inside) = self.braces() {
            let mut enumerators = Indexer { text: self.text, at: inside.start, end: inside.end, class: None };
            while enumerators.at < enumerators.end {
                names.push(Declared::Ordinary(enumerators.peek(0)));
                enumerators.skip_until(&[sym::COMMA]);
                enumerators.at += 1;
            }
        }
    }

    fn declarators(&mut self, outline: &mut Outline, names: &mut Vec<Declared>) {
        outline.data &= self.peek(0) != sym::SEMI || outline.anonymous;
        loop {
            let start = self.at;
            while matches!(
                self.peek(0),
                sym::STAR | sym::AMP | sym::AND | sym::LPAREN | sym::CONST | sym::VOLATILE
            ) {
                self.at += 1;
            }
            if let Some((owner, mut name)) = self.name() {
                if outline.untyped && !matches!(name, sym::DESTRUCTOR | sym::CONVERSION) {
                    name = sym::CONSTRUCTOR;
                }
                names.push(owner.map_or(Declared::Ordinary(name), |owner| Declared::Member { owner, name }));
                outline.data &= self.peek(0) != sym::LPAREN;
            }
            if self.text.tokens[start as usize..self.at as usize]
                .iter()
                .any(|token| token.symbol() == sym::LPAREN)
            {
                // The name is inside parentheses, which are skipped as a whole.
                self.at = self.at.min(start);
            }
            if !self.rest_of_declarator() {
                return;
            }
        }
    }

    /// Skips to the end of a declarator with its initializer or body; says whether another follows.
    fn rest_of_declarator(&mut self) -> bool {
        let (mut function, mut initializers) = (false, false);
        loop {
            match self.peek(0) {
                sym::END | sym::SEMI => return false,
                sym::COMMA if !initializers => return self.eat(sym::COMMA),
                sym::ASSIGN => {
                    self.skip_until(&[sym::COMMA, sym::SEMI]);
                    continue;
                }
                sym::LPAREN => function = true,
                sym::COLON | sym::ARROW => initializers = function,
                sym::LBRACE | sym::GROUP if function => {
                    self.skip();
                    // Braces after a member's name are its initializer, and the body is still to come.
                    if initializers && matches!(self.peek(0), sym::COMMA | sym::LBRACE | sym::GROUP) {
                        continue;
                    }
                    return false;
                }
                _ => {}
            }
            self.skip();
        }
    }
}

/// The name of the function that `operator` and these two tokens begin, and how many of them it takes.
pub(crate) fn operator_name(first: Symbol, second: Symbol) -> (Symbol, u32) {
    match (first, second) {
        (sym::LPAREN, sym::RPAREN) => (sym::CALL, 2),
        (sym::LBRACKET, sym::RBRACKET) => (sym::SUBSCRIPT, 2),
        _ if (sym::COMMA..=sym::SHR_ASSIGN).contains(&first) && first != sym::SCOPE => (first, 1),
        (sym::NEW | sym::DELETE, _) => (first, 1),
        _ => (sym::CONVERSION, 0),
    }
}
