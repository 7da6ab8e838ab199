use insnfuzz_backend::Engine;
use insnfuzz_harness::session::Workspace;
use insnfuzz_meaning::{Bits, Conventions, Interpreter, Layout, State};
use insnfuzz_rtl::{Code, read_insns};

/// Runs insns with the pseudos 200 and 201 set, and shows what the last one sets.
fn result(engine: &mut Engine, insns: &str, inputs: [u128; 2]) -> String {
    let insns = read_insns(insns, &mut engine.rtl, &engine.names).unwrap();
    let (arena, mut state) = (&engine.rtl, State::default());
    let conditions = vec![(arena.modes().by_name("CC").unwrap(), Code::LTU)];
    let conventions = Conventions { word_bytes: 8, truth: 1, conditions, ..Conventions::default() };
    (200..).zip(inputs).for_each(|(regno, value)| state.set_register(regno, Bits::exact(value, 128).into()));
    let (interpreter, place) = (
        Interpreter { arena, conventions: &conventions },
        arena.xexp(arena.pattern(insns[insns.len() - 1]), 0),
    );
    interpreter.run(&mut state, &insns).unwrap();
    interpreter
        .value(&mut state, place, arena.mode(place))
        .unwrap()
        .hexadecimal(Layout::of(arena, arena.mode(place)).unwrap().bytes())
}

#[test]
fn values_are_exact_and_what_is_undefined_is_unknown() {
    let setup = crate::setup("x86_64-12", "-O2");
    let engine = &mut Workspace::open(&setup).unwrap().engine(&setup.flags).unwrap();
    let cases: &[(&str, &str, [u128; 2], &str)] = &[
        ("SI", "(minus:SI (reg:SI 200) (reg:SI 201))", [1, 2], "0xffffffff"),
        ("HI", "(ashiftrt:HI (reg:HI 200) (reg:QI 201))", [0x8000, 15], "0xffff"),
        ("HI", "(ashiftrt:HI (reg:HI 200) (reg:QI 201))", [0x8000, 16], "0x????"),
        ("HI", "(rotate:HI (reg:HI 200) (const_int 4))", [0x1234, 0], "0x2341"),
        ("SI", "(div:SI (reg:SI 200) (reg:SI 201))", [0x8000_0000, 0xffff_ffff], "0x????????"),
        ("SI", "(mod:SI (reg:SI 200) (reg:SI 201))", [0xffff_fff9, 2], "0xffffffff"),
        ("SI", "(clz:SI (reg:SI 200))", [0, 0], "0x????????"),
        ("SI", "(clrsb:SI (reg:SI 200))", [0xffff_ff00, 0], "0x00000017"),
        ("SI", "(plus:SI (subreg:SI (reg:QI 200) 0) (const_int 1))", [0xff, 0], "0x??????00"),
        ("SI", "(and:SI (subreg:SI (reg:QI 200) 0) (const_int 15))", [0xab, 0], "0x0000000b"),
        ("SI", "(sign_extract:SI (reg:SI 200) (const_int 4) (const_int 8))", [0x900, 0], "0xfffffff9"),
        ("SI", "(unspec:SI [(reg:SI 200)] 1)", [1, 0], "0x????????"),
        ("QI", "(ss_plus:QI (reg:QI 200) (reg:QI 201))", [100, 100], "0x7f"),
        ("DI", "(smul_highpart:DI (reg:DI 200) (reg:DI 201))", [1 << 63, 4], "0xfffffffffffffffe"),
        ("SF", "(div:SF (reg:SF 200) (reg:SF 201))", [0x3f80_0000, 0x4040_0000], "0x3eaaaaab"),
        ("SF", "(div:SF (reg:SF 200) (reg:SF 201))", [0, 0], "0x?f??????"),
        ("SF", "(smin:SF (reg:SF 200) (reg:SF 201))", [0, 0x8000_0000], "0x?0000000"),
        ("SI", "(fix:SI (reg:SF 200))", [0xc020_0000, 0], "0xfffffffe"),
        ("SI", "(unsigned_fix:SI (reg:SF 200))", [0xc020_0000, 0], "0x????????"),
        ("QI", "(unle:QI (reg:SF 200) (reg:SF 201))", [0x7fc0_0000, 0], "0x01"),
        ("V4HI", "(gt:V4HI (reg:V4HI 200) (reg:V4HI 201))", [0x0001_8000_0005_0000, 0], "0xffff0000ffff0000"),
        (
            "V4HI",
            "(vec_merge:V4HI (vec_duplicate:V4HI (reg:HI 200)) (reg:V4HI 201) (const_int 5))",
            [7, 0],
            "0x0000000700000007",
        ),
        (
            "V2HI",
            "(vec_select:V2HI (reg:V4HI 200) (parallel [(const_int 3) (const_int 0)]))",
            [0x4444_3333_2222_1111, 0],
            "0x11114444",
        ),
    ];
    for (mode, source, inputs, expected) in cases {
        assert_eq!(
            result(engine, &format!("(set (reg:{mode} 202) {source})"), *inputs),
            *expected,
            "{source}"
        );
    }
    let flags = "(set (reg:CC 17) (compare:CC (reg:SI 200) (reg:SI 201))) (set (reg:QI 202) (CODE:QI (reg:CC 17) (const_int 0)))";
    assert_eq!(result(engine, &flags.replace("CODE", "ltu"), [1, 0xffff_ffff]), "0x01");
    assert_eq!(result(engine, &flags.replace("CODE", "lt"), [1, 0xffff_ffff]), "0x??");
    let memory = "(set (mem:SI (reg:DI 200)) (reg:SI 201)) (set (reg:HI 202) (mem:HI (plus:DI (reg:DI 200) (const_int 1))))";
    assert_eq!(result(engine, memory, [64, 0x4433_2211]), "0x3322");
    let word = "(set (subreg:SI (reg:TI 200) 0) (reg:SI 201)) (set (reg:TI 202) (reg:TI 200))";
    assert_eq!(result(engine, word, [1 << 64, 2]), "0x0000000000000001????????00000002");
}
