//! The symbols that cc1 exports to plugins.

use std::fs::File;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SectionKind, SymbolKind};

use crate::error::{At, Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub name: String,
    /// In the running cc1.
    pub address: u64,
    pub size: u64,
    pub is_data: bool,
    pub is_writable: bool,
}

pub(crate) struct Symbols {
    by_address: Vec<Symbol>,
}

impl Symbols {
    /// `options_address` is where the running cc1 has `global_options`, which tells where it was loaded.
    pub fn read(cc1: &Path, options_address: u64) -> Result<Symbols> {
        let data = ReadCache::new(File::open(cc1).at(cc1)?);
        let elf = object::File::parse(&data).map_err(std::io::Error::other).at(cc1)?;
        let exported = elf.dynamic_symbols().filter_map(|symbol| {
            let section = elf.section_by_index(symbol.section_index()?).ok()?;
            let writable = matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData);
            Some(Symbol {
                name: plain_name(symbol.name().ok()?)?,
                address: symbol.address(),
                size: symbol.size(),
                is_data: symbol.kind() == SymbolKind::Data,
                is_writable: writable && section.name() != Ok(".data.rel.ro"),
            })
        });
        let mut by_address: Vec<_> = exported.collect();
        let anchor = by_address.iter().find(|symbol| symbol.name == "global_options");
        let anchor = anchor
            .ok_or_else(|| Error::Setup(format!("{} was built without plugin support", cc1.display())))?;
        let load_bias = options_address.wrapping_sub(anchor.address);
        for symbol in &mut by_address {
            symbol.address = symbol.address.wrapping_add(load_bias);
        }
        by_address.sort_by(|a, b| (a.address, &a.name).cmp(&(b.address, &b.name)));
        Ok(Symbols { by_address })
    }

    pub fn all(&self) -> &[Symbol] {
        &self.by_address
    }

    /// More than one where the linker merged equal functions.
    pub fn starting_at(&self, address: u64) -> impl Iterator<Item = &Symbol> {
        let first = self.by_address.partition_point(|symbol| symbol.address < address);
        self.by_address[first..].iter().take_while(move |symbol| symbol.address == address)
    }

    pub fn containing(&self, address: u64) -> Option<&Symbol> {
        let after = self.by_address.partition_point(|symbol| symbol.address <= address);
        self.by_address[..after].last().filter(|symbol| address - symbol.address < symbol.size)
    }
}

/// The name without its parameter types. `None` for templates, operators, vtables and the like.
pub(crate) fn plain_name(mangled: &str) -> Option<String> {
    fn identifier<'a>(rest: &mut &'a str) -> Option<&'a str> {
        let (length, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let (name, tail) = tail.split_at_checked(length.parse().ok()?)?;
        *rest = tail;
        Some(name)
    }
    let Some(mut rest) = mangled.strip_prefix("_Z") else { return Some(mangled.to_owned()) };
    // `L` marks a static function.
    rest = rest.strip_prefix('L').unwrap_or(rest);
    let Some(mut nested) = rest.strip_prefix('N') else { return identifier(&mut rest).map(String::from) };
    // `K` marks a const method.
    nested = nested.strip_prefix('K').unwrap_or(nested);
    let parts: Vec<_> = std::iter::from_fn(|| {
        nested = nested.strip_prefix('L').unwrap_or(nested);
        identifier(&mut nested)
    })
    .collect();
    nested.starts_with('E').then(|| parts.join("::"))
}

#[cfg(test)]
mod tests {
    use super::plain_name;

    #[test]
    fn names_lose_their_mangling() {
        assert_eq!(plain_name("word_mode").unwrap(), "word_mode");
        assert_eq!(plain_name("_Z16register_operandP7rtx_def12machine_mode").unwrap(), "register_operand");
        assert_eq!(plain_name("_ZN5space5tableE").unwrap(), "space::table");
        assert_eq!(plain_name("_ZTV8opt_pass"), None);
        assert_eq!(plain_name("_ZN3vecIiE4pushEv"), None);
    }
}
