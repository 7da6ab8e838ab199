//! What a port's macros say about the meaning of its RTL.

use std::path::Path;

use anyhow::{Result, ensure};
use insnfuzz_backend::Engine;
use insnfuzz_backend::runtime::{Body, Fragment};
use insnfuzz_harness::session::Session;
use insnfuzz_meaning::Conventions;
use insnfuzz_rtl::{Code, Mode, Rtx};

const SUITS_CONDITION: &str = "{
#ifdef SELECT_CC_MODE
  rtx a = XEXP (comparison, 0), b = XEXP (comparison, 1);
  return targetm.cc_modes_compatible (SELECT_CC_MODE (code, a, b), mode) == mode;
#else
  return true;
#endif
}";

pub struct PortFacts {
    pub conventions: Conventions,
    /// The compiler may reassociate and approximate.
    pub has_unsafe_math: bool,
    suits_condition: Fragment,
    load_extension: Fragment,
    /// By hard register.
    pub is_fixed: Vec<bool>,
}

fn fragment(engine: &Engine, signature: &str, text: &str) -> Fragment {
    let body = if text.starts_with('{') { Body::Block } else { Body::Expression };
    engine.port.cxx.fragment(signature, body, text, Path::new("<semantics>"), 1)
}

fn run(engine: &mut Engine, fragment: Fragment, arguments: &[u64]) -> Option<u64> {
    engine.begin_query();
    engine.run(fragment, arguments).ok()
}

impl PortFacts {
    pub fn new(session: &mut Session) -> Result<PortFacts> {
        let engine = &mut session.engine;
        let mut value = |text| {
            engine.begin_query();
            engine.run(fragment(engine, "long ()", text), &[])
        };
        ensure!(
            value("BYTES_BIG_ENDIAN || BITS_BIG_ENDIAN")? == 0,
            "RTL is interpreted only for little-endian machines"
        );
        let mut conventions = Conventions {
            word_bytes: value("UNITS_PER_WORD")? as u32,
            truth: value("STORE_FLAG_VALUE")? as i64,
            has_lax_floats: value("flag_finite_math_only || !flag_signed_zeros")? != 0,
            ..Conventions::default()
        };
        let machine = session.compiler.target().machine.as_ref();
        let lax_flags = machine.and_then(|machine| machine.lax_flags.as_ref()).map(|flags| flags.compiled());
        let has_lax_flag = lax_flags.is_some_and(|lax| session.flags.iter().any(|flag| lax.is_match(flag)));
        conventions.has_lax_floats |= has_lax_flag;
        let has_unsafe_math =
            value("flag_unsafe_math_optimizations || flag_reciprocal_math || flag_associative_math")? != 0;
        let (modes, codes) = (engine.rtl.modes(), engine.rtl.codes());
        for (mode, names) in machine.iter().flat_map(|machine| &machine.conditions) {
            let named = codes
                .in_tree_order()
                .iter()
                .filter(|&&code| names.split(' ').any(|name| name == codes.name(code)));
            conventions.conditions.extend(named.filter_map(|&code| Some((modes.by_name(mode)?, code))));
        }
        let (test, hard) = (
            fragment(engine, "bool (unsigned regno)", "fixed_regs[regno]"),
            engine.rtl.registers().first_pseudo,
        );
        let is_fixed = (0..hard).map(|regno| run(engine, test, &[regno.into()]) != Some(0)).collect();
        Ok(PortFacts {
            conventions,
            has_unsafe_math: has_unsafe_math || has_lax_flag,
            suits_condition: fragment(
                engine,
                "bool (rtx_code code, rtx comparison, machine_mode mode)",
                SUITS_CONDITION,
            ),
            load_extension: fragment(
                engine,
                "rtx_code (machine_mode mode)",
                "WORD_REGISTER_OPERATIONS && GET_MODE_SIZE (mode).to_constant () < UNITS_PER_WORD ? LOAD_EXTEND_OP (mode) : UNKNOWN",
            ),
            is_fixed,
        })
    }

    /// Whether GCC would test a `compare` in that mode for the condition.
    pub fn suits_condition(&self, engine: &mut Engine, code: Code, comparison: Rtx, mode: Mode) -> bool {
        self.conventions.conditions.contains(&(mode, code))
            && run(engine, self.suits_condition, &[code.0.into(), comparison.address(), mode.0.into()])
                == Some(1)
    }

    /// Whether a load of an integer fills the rest of its register with the sign; `None` if it need not fill it.
    pub fn load_extends_sign(&self, engine: &mut Engine, mode: Mode) -> Option<bool> {
        let code = Code(run(engine, self.load_extension, &[mode.0.into()])? as u8);
        (code != Code::UNKNOWN).then_some(code == Code::SIGN_EXTEND)
    }
}
