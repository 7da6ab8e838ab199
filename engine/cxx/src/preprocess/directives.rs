//! Open files and their directives.

use super::Preprocessor;
use super::lexer::{Kind, Lexer, Token};
use super::macros::Macro;
use crate::error::{Details, Result};
use crate::source::{FileId, Loc, Source};
use crate::symbol::{Symbol, sym};

const MAX_INCLUDE_DEPTH: usize = 64;

pub(super) struct OpenFile {
    id: FileId,
    pub lexer: Lexer,
    /// For each open `#if`, whether one of its branches was taken.
    conditionals: Vec<bool>,
    /// The macro of an `#ifndef` that the file starts with, while that may turn out to span the file.
    guard: Option<Symbol>,
    started: bool,
}

impl Preprocessor {
    pub(super) fn open(&mut self, source: Source) -> FileId {
        let text = source.text.clone();
        let id = self.sources.add(source);
        let lexer = Lexer::new(text, self.sources.base(id));
        self.open_files.push(OpenFile { id, lexer, conditionals: Vec::new(), guard: None, started: false });
        id
    }

    pub(super) fn next_from_files(&mut self) -> Result<Token> {
        while let Some(file) = self.open_files.last_mut() {
            let token = file.lexer.next(&mut self.names);
            let first = !std::mem::replace(&mut file.started, true);
            if token.kind == Kind::End {
                if !file.conditionals.is_empty() {
                    return Err(Details::unsupported("an #if has no #endif").at(token.loc));
                }
                if let Some(guard) = file.guard {
                    self.guards.insert(self.sources.source(file.id).path.clone(), guard);
                }
                self.open_files.pop();
                continue;
            }
            if file.conditionals.is_empty() {
                file.guard = None;
            }
            if !(token.starts_line && token.symbol() == sym::HASH) {
                return Ok(token);
            }
            self.directive(first).map_err(|error| error.at(token.loc))?;
        }
        Ok(Token::new(Kind::End, 0, Loc::NONE))
    }

    fn file(&mut self) -> &mut OpenFile {
        self.open_files.last_mut().expect("a directive is read from an open file")
    }

    fn directive_line(&mut self) -> (Symbol, Lexer) {
        let lexer = &mut self.file().lexer;
        let start = lexer.position;
        lexer.skip_line();
        let mut line = lexer.since(start);
        (line.next(&mut self.names).symbol(), line)
    }

    fn directive(&mut self, first_in_file: bool) -> Result<()> {
        let (name, mut line) = self.directive_line();
        match self.names.text(name) {
            "define" | "undef" => {
                let defines = self.names.text(name) == "define";
                let name = line.next(&mut self.names).symbol();
                self.set_macro(name, defines.then(|| Macro::new(line)));
            }
            "include" => self.include(line)?,
            "if" | "ifdef" | "ifndef" => {
                if first_in_file && self.names.text(name) == "ifndef" {
                    self.file().guard = Some(line.clone().next(&mut self.names).symbol());
                }
                let holds = self.holds(name, line)?;
                self.file().conditionals.push(holds);
                if !holds {
                    self.skip_branches()?;
                }
            }
            "elif" | "else" | "endif" => {
                if self.file().conditionals.is_empty() {
                    return Err(Details::unsupported(format!("#{} without #if", self.names.text(name))));
                }
                if !self.enters_branch(name, line)? {
                    self.skip_branches()?;
                }
            }
            "error" => return Err(Details::unsupported(format!("#error{}", line.remaining()))),
            _ => {}
        }
        Ok(())
    }

    fn set_macro(&mut self, name: Symbol, definition: Option<std::rc::Rc<Macro>>) {
        let id = self.file().id;
        let library = self.sources.source(id).library;
        if !library && self.open_files.len() == 1 {
            self.shadowed.push((name, self.macros.get(name, self.macros.now).cloned()));
        }
        self.macros.set(name, definition, library);
    }

    /// Handles `#elif`, `#else` or `#endif`; says whether the text after it counts.
    fn enters_branch(&mut self, directive: Symbol, line: Lexer) -> Result<bool> {
        let taken = self.file().conditionals.pop() == Some(true);
        if self.names.text(directive) == "endif" {
            return Ok(true);
        }
        if self.file().conditionals.is_empty() {
            self.file().guard = None;
        }
        let enters = !taken && (self.names.text(directive) == "else" || self.holds(directive, line)?);
        self.file().conditionals.push(taken || enters);
        Ok(enters)
    }

    fn skip_branches(&mut self) -> Result<()> {
        let mut depth = 0u32;
        while let Some(file) = self.open_files.last_mut() {
            let token = file.lexer.next(&mut self.names);
            match token.symbol() {
                sym::END => break,
                sym::HASH => {}
                _ => {
                    file.lexer.skip_line();
                    continue;
                }
            }
            let (name, line) = self.directive_line();
            match self.names.text(name) {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                "elif" | "else" | "endif" if depth == 0 => match self.enters_branch(name, line)? {
                    true => break,
                    false => continue,
                },
                _ => {}
            }
        }
        Ok(())
    }

    fn holds(&mut self, directive: Symbol, mut line: Lexer) -> Result<bool> {
        let wanted = match self.names.text(directive) {
            "ifdef" => true,
            "ifndef" => false,
            _ => return self.condition(line),
        };
        let name = line.next(&mut self.names).symbol();
        Ok(self.is_defined(name) == wanted)
    }

    fn include(&mut self, line: Lexer) -> Result<()> {
        let tokens = line.collect(&mut self.names);
        if tokens.first().is_some_and(|token| token.symbol() == sym::LT) {
            // The library stands in for all system headers.
            return Ok(());
        }
        let name = match self.expand_all(tokens, self.macros.now, 0)?.first() {
            Some(token) if token.kind == Kind::String => {
                self.names.text(token.symbol()).trim_matches('"').to_owned()
            }
            _ => return Err(Details::unsupported("#include needs a file name")),
        };
        if self.open_files.len() > MAX_INCLUDE_DEPTH {
            return Err(Details::unsupported(format!("includes nest more than {MAX_INCLUDE_DEPTH} deep")));
        }
        let from = self.file().id;
        let Some(source) = self.environment.include(&name, &self.sources.source(from).path) else {
            return Ok(());
        };
        let guard = self.guards.get(&source.path);
        if guard.is_none_or(|&guard| self.macros.get(guard, self.macros.now).is_none()) {
            self.spend(source.text.len() / 8 + 1)?;
            self.open(source);
        }
        Ok(())
    }
}
