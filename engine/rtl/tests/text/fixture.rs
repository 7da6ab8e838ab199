//! A small made-up port. The harness's tests read the dumps of real compilers.

use insnfuzz_rtl::{Arena, Codes, Mode, ModeClass, ModeInfo, NameTable, Names, Poly, Registers};

const FORMATS: &str = "debug_insn:uuBeLie insn:uuBeLie jump_insn:uuBeLie0 call_insn:uuBeLiee \
    jump_table_data:uuBe0000 barrier:uu00000 code_label:uuB00is note:uuB0ni expr_list:ee int_list:ie parallel:E \
    asm_input:sL asm_operands:ssiEEEL unspec:Ei unspec_volatile:Ei addr_vec:E set:ee use:e clobber:e call:ee \
    return: const_int:w const_wide_int: const_poly_int: const_double:wwww const_vector:E pc: reg:r scratch: \
    subreg:ep mem:e0 label_ref:u symbol_ref:s0 plus:ee neg:e var_location:te entry_value:0 debug_expr:0 novelty:e";

pub fn rtl_def() -> String {
    let entry = |(name, format): (&str, &str)| {
        format!(
            "DEF_RTL_EXPR({}, \"{name}\", \"{format}\", RTX_EXTRA) /* a\ncomment */\n",
            name.to_uppercase()
        )
    };
    FORMATS.split_whitespace().filter_map(|pair| pair.split_once(':')).map(entry).collect()
}

pub fn port() -> (Arena, Names) {
    use ModeClass::*;
    let modes = [
        ("VOID", Random, 0, Poly(0, 0), 0),
        ("BLK", Random, 0, Poly(0, 0), 1),
        ("QI", Int, 1, Poly(1, 0), 2),
        ("DI", Int, 8, Poly(1, 0), 3),
        ("HF", Float, 2, Poly(1, 0), 4),
        ("SF", Float, 4, Poly(1, 0), 5),
        ("DF", Float, 8, Poly(1, 0), 6),
        ("TF", Float, 16, Poly(1, 0), 7),
        ("DD", DecimalFloat, 8, Poly(1, 0), 8),
        ("V8QI", VectorInt, 8, Poly(8, 0), 2),
        ("VNx4QI", VectorInt, 4, Poly(4, 4), 2),
    ];
    let modes = modes.map(|(name, class, size, nunits, inner)| ModeInfo {
        name: name.into(),
        class,
        size: size.into(),
        precision: (size * 8).into(),
        nunits,
        inner: Mode(inner),
        ..ModeInfo::default()
    });
    let mut arena = Arena::new(Codes::parse(&rtl_def()).unwrap(), insnfuzz_rtl::Modes::from(modes.to_vec()));
    let (stack_pointer, shared) = (1, vec![2]);
    arena.set_registers(Registers {
        first_pseudo: 4,
        pointer_mode: Mode(3),
        stack_pointer,
        shared,
        nregs: vec![],
    });
    let table = |names: &[&str]| NameTable::new(names.iter().map(|name| name.to_string()).collect());
    let names = Names {
        registers: table(&["a0", "sp", "fp", "st(1)"]),
        unspecs: table(&["UNSPEC_A", "UNSPEC_B"]),
        volatile_unspecs: table(&["UNSPECV_A"]),
        reg_notes: NameTable::of_reg_notes("REG_NOTE (DEP_TRUE)\n/* REG_NOTE (NO) */\nREG_CFA_NOTE (DEAD)"),
        insn_notes: NameTable::of_insn_notes("INSN_NOTE (DELETED)\nINSN_NOTE (DELETED_LABEL)"),
    };
    (arena, names)
}
