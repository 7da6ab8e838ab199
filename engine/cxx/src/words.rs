//! The preprocessor alone, for a file that is not C++ but is written in its tokens.

use std::path::Path;
use std::rc::Rc;

use crate::preprocess::lexer::Kind;
use crate::preprocess::{Preprocessor, Range};
use crate::{Environment, Error, Needed, Source, Supplied};

/// A token after preprocessing.
#[derive(Clone, Debug)]
pub struct Word {
    pub text: Rc<str>,
    /// For a token from a macro, the line of the macro's use.
    pub line: u32,
    /// White space comes before it.
    pub is_spaced: bool,
}

struct Includes(Vec<Source>);

impl Environment for Includes {
    fn include(&mut self, name: &str, _: &Path) -> Option<Source> {
        self.0.iter().find(|source| source.path == Path::new(name)).cloned()
    }

    fn declare(&mut self, _: &str) -> Option<Supplied> {
        None
    }

    fn definer(&mut self, _: &str, _: Needed) -> Option<Source> {
        None
    }
}

/// The tokens of `source`, which may include any of `includes` by its path. The macros of the `library` ones
/// are defined from the start. An error is its line and its message.
pub fn words(source: Source, includes: Vec<Source>) -> Result<Vec<Word>, (u32, String)> {
    let mut text = Preprocessor::new(Box::new(Includes(includes.clone())));
    let (mut words, mut last) = (Vec::new(), Range::default());
    let mut sources = includes.into_iter().filter(|source| source.library).chain([source]);
    let read = sources.try_for_each(|source| text.read(source).map(|(_, range)| last = range));
    read.and_then(|()| append(&mut text, last, &mut words))
        .map_err(|error| (text.sources.place(error.loc).map_or(0, |place| place.line), error.message))?;
    Ok(words)
}

/// A group has no groups inside it, so this goes two deep at most.
fn append(text: &mut Preprocessor, range: Range, words: &mut Vec<Word>) -> Result<(), Error> {
    for index in range.start..range.end {
        let token = text.tokens[index as usize];
        let line = text.sources.place(token.loc).map_or(0, |place| place.line);
        if token.kind == Kind::Group {
            words.push(Word { text: "{".into(), line, is_spaced: true });
            let inside = text.expand_group(token)?;
            append(text, inside, words)?;
            words.push(Word {
                text: "}".into(),
                line: words.last().map_or(line, |word| word.line),
                is_spaced: true,
            });
        } else {
            let is_spaced = token.spaced || token.starts_line;
            words.push(Word { text: text.names.text(token.symbol()).into(), line, is_spaced });
        }
    }
    Ok(())
}
