//! Macro expansion. A replacement is pushed back onto the input and rescanned, followed by a marker that
//! enables its macro again. Replacement tokens take the place of the outermost use, so that a message
//! shows what the author wrote.

use super::Preprocessor;
use super::lexer::{Kind, Lexer, Token};
use super::macros::{Clock, Replacement};
use crate::error::{Details, Result};
use crate::source::Loc;
use crate::symbol::{Symbol, sym};

const MAX_ARGUMENT_NESTING: u32 = 200;

/// Tokens that wait to be read, the next one last.
pub(super) struct Input {
    pending: Vec<Token>,
    /// `None` reads on from the open files, with the macros as they are now.
    clock: Option<Clock>,
    depth: u32,
}

impl Input {
    pub fn files() -> Input {
        Input { pending: Vec::new(), clock: None, depth: 0 }
    }

    pub fn is_drained(&self) -> bool {
        self.pending.is_empty()
    }
}

impl Preprocessor {
    pub(super) fn expand_all(
        &mut self,
        mut tokens: Vec<Token>,
        clock: Clock,
        depth: u32,
    ) -> Result<Vec<Token>> {
        let mut output = Vec::with_capacity(tokens.len());
        tokens.reverse();
        let mut input = Input { pending: tokens, clock: Some(clock), depth };
        loop {
            match self.next_expanded(&mut input) {
                Ok(token) if token.kind == Kind::End => return Ok(output),
                Ok(token) => output.push(token),
                Err(error) => {
                    self.abandon(input);
                    return Err(error);
                }
            }
        }
    }

    /// Enables the macros whose expansions will now never end.
    pub(super) fn abandon(&mut self, input: Input) {
        for marker in input.pending.iter().filter(|token| token.kind == Kind::EndOfMacro) {
            *self.macros.expanding(Symbol(marker.value)) = false;
        }
    }

    fn next_unexpanded(&mut self, input: &mut Input) -> Result<Token> {
        loop {
            let Some(token) = input.pending.pop() else {
                return match input.clock {
                    Some(_) => Ok(Token::new(Kind::End, 0, Loc::NONE)),
                    None => self.next_from_files(),
                };
            };
            match token.kind {
                Kind::EndOfMacro => *self.macros.expanding(Symbol(token.value)) = false,
                Kind::Clock => input.clock = Some(token.value),
                _ => return Ok(token),
            }
        }
    }

    pub(super) fn next_expanded(&mut self, input: &mut Input) -> Result<Token> {
        loop {
            let mut token = self.next_unexpanded(input)?;
            if token.kind != Kind::Name {
                return Ok(token);
            }
            let name = token.symbol();
            let clock = input.clock.unwrap_or(self.macros.now);
            let Some(definition) = self.macros.get(name, clock).cloned() else {
                return Ok(self.built_in(token));
            };
            if *self.macros.expanding(name) {
                token.kind = Kind::Painted;
                return Ok(token);
            }
            let replacement = definition.replacement(&mut self.names);
            let mut arguments = Vec::new();
            if let Some(count) = replacement.parameters {
                let next = self.next_unexpanded(input)?;
                if next.symbol() != sym::LPAREN {
                    input.pending.push(next);
                    return Ok(token);
                }
                arguments =
                    self.arguments(input, count, replacement.variadic).map_err(|e| e.at(token.loc))?;
            }
            let body = self.substitute(replacement, &arguments, token, clock, input.depth)?;
            self.spend(body.len() + 1).map_err(|error| error.at(token.loc))?;
            *self.macros.expanding(name) = true;
            input.pending.push(Token::new(Kind::EndOfMacro, name.0, token.loc));
            input.pending.extend(body.into_iter().rev());
        }
    }

    fn built_in(&mut self, token: Token) -> Token {
        let (kind, text) = match token.symbol() {
            sym::LINE => (Kind::Number, self.sources.place(token.loc).map_or(0, |p| p.line).to_string()),
            sym::FILE => (
                Kind::String,
                format!("{:?}", self.sources.place(token.loc).map(|p| p.path).unwrap_or_default()),
            ),
            _ => return token,
        };
        Token { kind, value: self.names.intern(&text).0, ..token }
    }

    fn arguments(&mut self, input: &mut Input, count: usize, variadic: bool) -> Result<Vec<Vec<Token>>> {
        let mut arguments = Vec::with_capacity(count);
        let mut current = Vec::new();
        let mut depth = 0u32;
        loop {
            let mut token = self.next_unexpanded(input)?;
            match token.symbol() {
                sym::END => return Err(Details::unsupported("a macro's arguments do not end")),
                sym::LPAREN => depth += 1,
                sym::RPAREN if depth == 0 => break,
                sym::RPAREN => depth -= 1,
                sym::COMMA if depth == 0 && !(variadic && arguments.len() + 1 == count) => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                name if token.kind == Kind::Name && self.macros.is_expanding(name) => {
                    token.kind = Kind::Painted
                }
                _ => {}
            }
            self.spend(1)?;
            current.push(token);
        }
        if count > 0 || !current.is_empty() {
            arguments.push(current);
        }
        if variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        if arguments.len() != count {
            return Err(Details::unsupported(format!(
                "a macro of {count} parameters gets {}",
                arguments.len()
            )));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        replacement: &Replacement,
        arguments: &[Vec<Token>],
        call: Token,
        clock: Clock,
        depth: u32,
    ) -> Result<Vec<Token>> {
        if depth > MAX_ARGUMENT_NESTING {
            return Err(Details::unsupported("macro arguments nest too deeply").at(call.loc));
        }
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::with_capacity(replacement.body.len());
        // Where the left operand of a `##` starts; it is empty if that is the end of `output`.
        let mut operand_start = 0;
        let mut pasting = false;
        let mut body = replacement.body.iter().copied().peekable();
        while let Some(token) = body.next() {
            if token.symbol() == sym::PASTE {
                pasting = true;
                continue;
            }
            let start = output.len();
            let next = body.peek().copied();
            let stringified = next.filter(|n| token.symbol() == sym::HASH && n.kind == Kind::Parameter);
            if let Some(parameter) = stringified {
                body.next();
                output.push(self.stringify(&arguments[parameter.value as usize], call.loc));
            } else if token.kind != Kind::Parameter {
                output.push(Token { loc: call.loc, ..token });
            } else if pasting || next.is_some_and(|next| next.symbol() == sym::PASTE) {
                output.extend(&arguments[token.value as usize]);
            } else {
                let index = token.value as usize;
                if expanded[index].is_none() {
                    expanded[index] = Some(self.expand_all(arguments[index].clone(), clock, depth + 1)?);
                }
                output.extend(expanded[index].iter().flatten());
            }
            self.spend(output.len() - start)?;
            if let Some(first) = output.get_mut(start) {
                first.spaced = if start == 0 { call.spaced } else { token.spaced };
            }
            if !std::mem::take(&mut pasting) {
                operand_start = start;
            } else if operand_start < start {
                self.paste(&mut output, start)?;
            }
        }
        Ok(output)
    }

    /// Joins the tokens on either side of position `at`.
    fn paste(&mut self, tokens: &mut Vec<Token>, at: usize) -> Result<()> {
        let left = tokens[at - 1];
        if left.symbol() == sym::COMMA {
            // GNU's `, ## __VA_ARGS__` drops the comma when nothing follows.
            tokens.truncate(if at == tokens.len() { at - 1 } else { tokens.len() });
        } else if let Some(right) = tokens.get(at) {
            let text = [self.names.text(left.symbol()), self.names.text(right.symbol())].concat();
            self.spend(text.len())?;
            let joined = Lexer::new(text.into(), 0).collect(&mut self.names);
            tokens.splice(at - 1..=at, joined.iter().map(|t| Token { kind: t.kind, value: t.value, ..left }));
        }
        Ok(())
    }

    fn stringify(&mut self, tokens: &[Token], loc: Loc) -> Token {
        let mut text = String::new();
        for token in tokens {
            if token.spaced && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.names.text(token.symbol()));
        }
        self.budget = self.budget.saturating_sub(text.len());
        let literal = format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        Token::new(Kind::String, self.names.intern(&literal).0, loc)
    }
}
