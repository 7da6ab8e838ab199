//! Where the variables of evaluated code get their values. The snapshot gives what option processing
//! leaves behind; the port's other variables and all constants start as the tree defines them; the rest of
//! the compiler's state is in the prelude or is refused.

use std::collections::BTreeMap;

use insnfuzz_cxx::{Access, Definition, Details, Evaluate, Host, Result, UNKNOWN_POINTER, Variable};
use insnfuzz_rtl::{Codes, Data, OptionValue, Pointer};

use crate::Engine;

/// Variables outside the port that depend on the flags alone, besides the tables of modes.
const FROM_OPTIONS: &[&str] = &[
    "word_mode",
    "ptr_mode",
    "byte_mode",
    "class_narrowest_mode",
    "real_format_for_mode",
    "int_n_data",
    "int_n_enabled_p",
    "user_label_prefix",
    "dconst0",
    "dconst1",
    "dconst2",
    "dconstm0",
    "dconstm1",
    "dconsthalf",
    "dconstinf",
    "dconstninf",
];

impl Engine {
    pub(super) fn snapshot_value(&mut self, variable: &Variable) -> Result<Option<Vec<u8>>> {
        let (name, snapshot) = (variable.name.as_str(), self.runtime.snapshot.clone());
        let data = match name {
            "__rtl_letters" => return Ok(Some(format_letters(self.rtl.codes()))),
            "global_options" => return self.options("gcc_options", &snapshot.options).map(Some),
            "__target_options" => return self.options("cl_target_option", &snapshot.options).map(Some),
            "global_options_set" => {
                let given = snapshot
                    .explicit_options
                    .iter()
                    .map(|(name, &value)| (name.clone(), OptionValue::Integer(value)));
                return self.options("gcc_options", &given.collect()).map(Some);
            }
            _ => snapshot.globals.get(name),
        };
        let is_generic = name.starts_with("mode_") || FROM_OPTIONS.contains(&name);
        let is_ports = !is_generic && data.is_some() && self.port.cxx.tree.port_defines_variable(name);
        match data.filter(|_| is_generic || is_ports) {
            Some(data) if !variable.holds_pointers => Ok(Some(data.bytes.clone())),
            // Only the option code can say which static object such a pointer is to.
            Some(data)
                if is_ports
                    && !matches!(self.runtime.replay, Some(Err(_)))
                    && data.pointers.iter().any(|(_, pointer)| *pointer == Pointer::Unknown) =>
            {
                self.runtime.replayed_variables.push(name.to_owned());
                Ok(None)
            }
            Some(data) => self.with_our_pointers(data).map(Some),
            None => Ok(None),
        }
    }

    fn with_our_pointers(&mut self, data: &Data) -> Result<Vec<u8>> {
        let mut bytes = data.bytes.clone();
        for (offset, pointer) in &data.pointers {
            let address = match pointer {
                Pointer::String(text) => self.new_string(text.as_bytes())?,
                Pointer::Symbol { name, offset } => {
                    let variable = self.machine().program().borrow_mut().variable_named(name);
                    variable.map_or(UNKNOWN_POINTER, |address| address.wrapping_add(*offset))
                }
                Pointer::Unknown => UNKNOWN_POINTER,
            };
            bytes
                .iter_mut()
                .skip(*offset as usize)
                .zip(address.to_le_bytes())
                .for_each(|(place, byte)| *place = byte);
        }
        Ok(bytes)
    }

    /// An object of a class whose members are named after options.
    fn options(&mut self, class: &str, values: &BTreeMap<String, OptionValue>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let fields = self.machine().program().borrow_mut().fields_of(class)?;
        for field in fields {
            let mut value = match values.get(field.name.strip_prefix("x_").unwrap_or(&field.name)) {
                Some(OptionValue::Integer(value)) => value.to_le_bytes().to_vec(),
                Some(OptionValue::String(text)) => self.new_string(text.as_bytes())?.to_le_bytes().to_vec(),
                Some(OptionValue::Data(data)) if field.is_pointer => self.with_our_pointers(data)?,
                Some(OptionValue::Data(data)) => data.bytes.clone(),
                Some(OptionValue::Null) | None => Vec::new(),
            };
            value.resize(field.size as usize, 0);
            bytes.resize(field.offset as usize, 0);
            bytes.extend(value);
        }
        Ok(bytes)
    }

    pub(super) fn access_to(&mut self, definition: &Definition) -> Result<Access> {
        let variable = &definition.variable;
        let in_port =
            definition.place.as_ref().is_some_and(|place| self.port.cxx.tree.is_port_file(&place.path));
        if definition.is_const {
            return Ok(Access::Frozen);
        }
        if !(in_port
            || variable.in_library
            || variable.is_local
            || definition.is_private
            || definition.has_initializer)
        {
            return Err(Details::unsupported(format!("the variable `{}`", variable.name)));
        }
        let is_set_by_options =
            self.runtime.snapshot.globals.contains_key(&variable.name) || !definition.has_initializer;
        if in_port
            && variable.holds_pointers
            && !variable.is_local
            && is_set_by_options
            && self.runtime.replay.is_none()
        {
            self.runtime.replay = Some(Ok(()));
            self.runtime.replay =
                Some(self.port.cxx.option_code().and_then(|function| self.replay(function)).map(drop));
            for name in std::mem::take(&mut self.runtime.replayed_variables) {
                self.correct_replayed(&name)?;
            }
        }
        Ok(Access::Mutable)
    }

    /// The option code may stop early or depend on what only the compiler has, so it is trusted for
    /// nothing but pointers: the rest of a variable is put right from the snapshot.
    fn correct_replayed(&mut self, name: &str) -> Result<()> {
        let snapshot = self.runtime.snapshot.clone();
        let (data, address) =
            (&snapshot.globals[name], self.machine().program().borrow_mut().variable_named(name)?);
        for (offset, word) in (0..).step_by(8).zip(data.bytes.chunks(8)) {
            if data.pointers.iter().all(|&(at, _)| at != offset) {
                self.lastingly(|engine| engine.write_bytes(address + u64::from(offset), word))?;
            }
        }
        Ok(())
    }
}

/// The table that the prelude's accessors check fields against.
fn format_letters(codes: &Codes) -> Vec<u8> {
    let mut letters = vec![0; 16 * 256 + 8];
    for (code, info) in codes.table().iter().enumerate() {
        for (field, letter) in info.format.bytes().enumerate().take(16) {
            letters[field * 256 + code] = match letter {
                b'u' => b'e',
                b'n' => b'i',
                b'S' => b's',
                b'V' => b'E',
                _ => letter,
            };
        }
    }
    letters
}
