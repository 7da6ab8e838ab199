use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

/// Each message is complete: it names the cause and, where there is one, the cure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot run `{program}`: {reason}")]
    CannotRun { program: String, reason: String },
    #[error("`{program}` failed ({ending}):\n{output}")]
    Failed { program: String, ending: String, output: String },
    /// A compiler, a source tree or a package is missing or does not fit.
    #[error("{0}")]
    Setup(String),
    #[error("the compiler refuses the flags `{flags}`:\n{output}")]
    Flags { flags: String, output: String },
    #[error("the server inside cc1 failed: {0}")]
    Server(String),
}

/// Adds the path to an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::File { path: path.as_ref().to_owned(), cause })
    }
}
