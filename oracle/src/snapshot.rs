//! Taking, caching, saving and loading snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use insnfuzz_rtl::{Data, OptionValue, Pointer, PortFiles, Snapshot};

use crate::cache::{key, read_text, write_atomically};
use crate::compiler::Compiler;
use crate::error::{At, Error, Result};
use crate::plugin;
use crate::server::{OptionField, OptionKind, Server};
use crate::symbols::{Symbol, Symbols};

/// Goes up whenever `Snapshot`, or what is put in it, changes.
const FORMAT: u32 = 1;
const MAGIC: &str = "insnfuzz snapshot, format ";
const MAX_FILE_BYTES: u64 = 256 << 20;

/// What the build generates from files other than the `.md` ones. Not every release has all of them.
const GENERATED_HEADERS: &[&str] = &[
    "all-tree.def",
    "auto-host.h",
    "bversion.h",
    "config.h",
    "configargs.h",
    "gtype-desc.h",
    "insn-modes.h",
    "insn-modes-inline.h",
    "options.h",
    "pass-instances.def",
    "plugin-version.h",
    "tm.h",
    "tm_p.h",
    "tree-check.h",
    "version.h",
    "genrtl.h",
    // These are not generated, but with them a copy of the tree's `gcc/` is enough.
    "ansidecl.h",
    "line-map.h",
    "symtab.h",
];
const MAX_GLOBAL_BYTES: u64 = 16 << 10;

impl Compiler {
    /// The snapshot for these flags. `SourceTree::complete` adds what only the tree knows.
    pub fn snapshot(&self, flags: &[String]) -> Result<Snapshot> {
        let cc1 = self.cc1(flags)?;
        let build = key([plugin::identity(self, &cc1), FORMAT.to_string()]);
        let headers = self
            .cache
            .value("headers", &key([&build, &GENERATED_HEADERS.join(" ")]), || self.generated_headers())?;
        let take = || take(self, &mut Server::start(self, flags)?, &headers);
        let snapshot: Snapshot = match self.keeps_snapshots {
            true => self.cache.value("snapshots", &key([&build, &cc1.command_line]), take)?,
            false => take()?,
        };
        let built_in_sources = self.built_in_sources(&cc1, &snapshot.port)?;
        Ok(Snapshot { flags: flags.to_vec(), built_in_sources, headers: Arc::new(headers), ..snapshot })
    }

    /// A server inside one function of a C file, and the snapshot of that function's own options.
    ///
    /// `earlier` is such a server for the same file and flags. If its function is compiled before this one, it goes on
    /// from there, so a walk through a file's functions compiles the file once.
    pub fn enter_function(
        &self,
        flags: &[String],
        source: &Path,
        assembler_name: &str,
        earlier: Option<Server>,
    ) -> Result<(Server, Snapshot)> {
        let (outside, source) = (self.snapshot(flags)?, std::path::absolute(source).at(source)?);
        let moved = earlier.and_then(|mut server| server.move_on(assembler_name).is_ok().then_some(server));
        let mut server =
            moved.map_or_else(|| Server::start_in(self, flags, Some((&source, assembler_name))), Ok)?;
        let Snapshot { options, explicit_options, globals, modes, .. } =
            take(self, &mut server, &outside.headers)?;
        Ok((server, Snapshot { options, explicit_options, globals, modes, ..outside }))
    }

    fn generated_headers(&self) -> Result<BTreeMap<String, String>> {
        let directory = self.header_directories()?.remove(0);
        let present = GENERATED_HEADERS.iter().filter(|name| directory.join(name).exists());
        let (name, phases) = self.target().phase_header();
        let texts = present.map(|&name| Ok((name.to_owned(), read_text(&directory.join(name))?)));
        texts.chain([Ok((name.to_owned(), phases))]).collect()
    }
}

pub fn save_snapshot(snapshot: &Snapshot, path: &Path) -> Result<()> {
    let body = postcard::to_stdvec(snapshot).expect("plain data serializes");
    write_atomically(path, &seal_snapshot(&body))
}

/// Puts the format's version and a checksum before a serialized snapshot.
pub fn seal_snapshot(body: &[u8]) -> Vec<u8> {
    [format!("{MAGIC}{FORMAT}\n").as_bytes(), blake3::hash(body).as_bytes(), body].concat()
}

pub fn load_snapshot(path: &Path) -> Result<Snapshot> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).at(path)?;
    std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_FILE_BYTES), &mut bytes).at(path)?;
    parse_snapshot(&bytes).map_err(|fault| Error::Setup(format!("{}: {fault}", path.display())))
}

/// Reads what [`save_snapshot`] wrote.
pub fn parse_snapshot(bytes: &[u8]) -> std::result::Result<Snapshot, &'static str> {
    const DAMAGED: &str = "the snapshot is damaged or cut short; it is a binary file";
    let rest =
        bytes.strip_prefix(MAGIC.as_bytes()).ok_or("this is not a file that `insnfuzz snapshot` wrote")?;
    let rest = rest
        .strip_prefix(FORMAT.to_string().as_bytes())
        .filter(|rest| !rest.first().is_some_and(u8::is_ascii_digit));
    let rest = rest.ok_or("another version of insnfuzz wrote this snapshot; take it again")?;
    let (checksum, body) = rest.get(1..).and_then(|rest| rest.split_first_chunk::<32>()).ok_or(DAMAGED)?;
    if blake3::hash(body) != *checksum {
        return Err(DAMAGED);
    }
    postcard::from_bytes(body).map_err(|_| DAMAGED)
}

fn take(compiler: &Compiler, server: &mut Server, headers: &BTreeMap<String, String>) -> Result<Snapshot> {
    let symbols = server.symbols()?;
    let is_options = |symbol: &Symbol| ["global_options", "global_options_set"].contains(&&*symbol.name);
    let wanted: Vec<_> =
        symbols.all().iter().filter(|symbol| is_options(symbol) || is_state(symbol)).collect();
    let contents = server.read_memory(wanted.iter().map(|symbol| (symbol.address, symbol.size)))?;
    let objects: Vec<_> =
        wanted.iter().zip(contents).filter_map(|(symbol, bytes)| Some((&symbol.name, bytes?))).collect();
    let pointers = follow_pointers(server, &symbols, objects.iter().map(|(_, bytes)| &bytes[..]))?;
    let mut globals: BTreeMap<_, _> =
        objects.into_iter().map(|(name, bytes)| (name.clone(), data(bytes, &pointers))).collect();

    let mut raw = |name| globals.remove(name).ok_or_else(|| Error::Server(format!("it cannot read {name}")));
    let (values, explicit) = (raw("global_options")?.bytes, raw("global_options_set")?.bytes);
    let fields = server.option_layout()?;
    let options = fields.iter().map(|field| (field.name.clone(), option_value(field, &values, &pointers)));
    let explicit_options =
        fields.iter().filter_map(|field| match option_value(field, &explicit, &pointers) {
            OptionValue::Integer(0) | OptionValue::Null | OptionValue::Data(_) => None,
            OptionValue::Integer(value) => Some((field.name.clone(), value)),
            OptionValue::String(_) => Some((field.name.clone(), 1)),
        });
    Ok(Snapshot {
        version: compiler.version.clone(),
        triple: compiler.triple.clone(),
        port: port_files(headers)?,
        options: options.collect(),
        explicit_options: explicit_options.collect(),
        globals,
        modes: Arc::new(server.modes()?),
        ..Snapshot::default()
    })
}

/// Leaves out the register tables and the hooks, which the engine must compute for itself.
fn is_state(symbol: &Symbol) -> bool {
    let name = &symbol.name;
    let is_mode_table =
        name.starts_with("mode_") || ["class_narrowest_mode", "int_n_data"].contains(&&**name);
    let is_computed =
        ["default_target_", "this_target_", "targetm"].iter().any(|prefix| name.starts_with(prefix));
    let is_small_state = symbol.is_writable && symbol.size <= MAX_GLOBAL_BYTES && !is_computed;
    symbol.is_data && symbol.size > 0 && (is_mode_table || is_small_state)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}

/// What each word that is a readable address points to.
fn follow_pointers<'a>(
    server: &mut Server,
    symbols: &Symbols,
    objects: impl Iterator<Item = &'a [u8]>,
) -> Result<BTreeMap<u64, Pointer>> {
    let addresses: BTreeSet<u64> =
        objects.flat_map(words).filter(|word| (1 << 16..1 << 47).contains(word)).collect();
    let texts = server.read_memory(addresses.iter().map(|&address| (address, 0)))?;
    let readable = addresses.into_iter().zip(texts).filter_map(|(address, text)| Some((address, text?)));
    let classify = |(address, text): (u64, Vec<u8>)| {
        let pointer = match (symbols.containing(address), String::from_utf8(text)) {
            (Some(symbol), _) => {
                Pointer::Symbol { name: symbol.name.clone(), offset: address - symbol.address }
            }
            (None, Ok(text)) if !text.contains(|c: char| c.is_control() && !c.is_whitespace()) => {
                Pointer::String(text)
            }
            _ => Pointer::Unknown,
        };
        (address, pointer)
    };
    Ok(readable.map(classify).collect())
}

fn data(bytes: Vec<u8>, pointers: &BTreeMap<u64, Pointer>) -> Data {
    let offsets = (0..).step_by(8).zip(words(&bytes));
    let pointers =
        offsets.filter_map(|(offset, word)| Some((offset, pointers.get(&word)?.clone()))).collect();
    Data { bytes, pointers }
}

fn option_value(field: &OptionField, all: &[u8], pointers: &BTreeMap<u64, Pointer>) -> OptionValue {
    let bytes = &all[field.bytes.clone()];
    let unsigned = bytes.iter().rev().fold(0, |value: u64, &byte| value << 8 | u64::from(byte));
    let spare_bits = 64_usize.saturating_sub(8 * bytes.len());
    match (field.kind, pointers.get(&unsigned)) {
        (OptionKind::Unsigned, _) => OptionValue::Integer(unsigned as i64),
        (OptionKind::Signed, _) => OptionValue::Integer((unsigned << spare_bits) as i64 >> spare_bits),
        (OptionKind::Text, _) if unsigned == 0 => OptionValue::Null,
        (OptionKind::Text, Some(Pointer::String(text))) => OptionValue::String(text.clone()),
        _ => OptionValue::Data(data(bytes.to_vec(), pointers)),
    }
}

/// `tm_p.h` includes `config/PORT/PORT-protos.h`, and GCC names a port's main files after its directory.
fn port_files(headers: &BTreeMap<String, String>) -> Result<PortFiles> {
    let mut includes = headers.get("tm_p.h").map_or("", String::as_str).split('"');
    let port = includes.find_map(|name| Some(name.strip_prefix("config/")?.split_once('/')?.0));
    let port = port.ok_or_else(|| Error::Setup("the compiler's tm_p.h names no port".into()))?;
    let directory = format!("gcc/config/{port}");
    Ok(PortFiles {
        md_file: format!("{directory}/{port}.md"),
        main_source: format!("{directory}/{port}.cc"),
        other_sources: Vec::new(),
        directory,
    })
}
