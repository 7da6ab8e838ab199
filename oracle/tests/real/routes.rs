use std::fs;

use insnfuzz_oracle::process::Command;
use insnfuzz_oracle::{Compiler, Dumps, InsnData, Oracle, Server};
use insnfuzz_rtl::{
    Answer, Arena, Assembly, Codes, CrashKind, NameTable, Names, Outcome, Phase, Query, Registers, Stage,
    read_insns,
};

use crate::{compiler, flags};

/// A compiler, and enough to read RTL for it without the engine.
struct Bench {
    compiler: Compiler,
    server: Server,
    arena: Arena,
    names: Names,
    insn_data: Vec<InsnData>,
}

impl Bench {
    fn new(name: &str) -> Bench {
        let compiler = compiler(name);
        let mut server = Server::start(&compiler, &flags("-O2 -fno-pic")).unwrap();
        let definitions =
            fs::read_to_string(compiler.source(None).unwrap().root.join("gcc/rtl.def")).unwrap();
        let mut arena =
            Arena::new(Codes::parse(&definitions).unwrap(), compiler.snapshot(&[]).unwrap().modes);
        let hard = server.register_tables().unwrap().registers;
        let names = Names {
            registers: NameTable::new(hard.iter().map(|register| register.name.clone()).collect()),
            ..Names::default()
        };
        arena.set_registers(Registers {
            first_pseudo: hard.len() as u32,
            pointer_mode: arena.modes().by_name("DI").unwrap(),
            stack_pointer: names.registers.number("sp").unwrap(),
            shared: Vec::new(),
            nregs: hard.iter().flat_map(|register| register.modes.iter().map(|&(nregs, _)| nregs)).collect(),
        });
        Bench { insn_data: compiler.insn_data().unwrap(), compiler, server, arena, names }
    }

    fn queries(&mut self, phase: Phase, text: &str) -> Vec<Query> {
        let stage = if phase == Phase::AfterReload { Stage::Output } else { Stage::Recog };
        let insns = read_insns(text, &mut self.arena, &self.names).unwrap();
        insns.into_iter().map(|insn| Query { insn, phase, stage }).collect()
    }

    fn describe(&self, answer: &Answer) -> String {
        let matched = match &answer.outcome {
            Outcome::Done(Some(matched)) => matched,
            Outcome::Done(None) => return "no match".into(),
            Outcome::Crash(crash) => return format!("{:?}", crash.kind),
            Outcome::Unsupported(missing) => return missing.what.clone(),
        };
        let name = &self.insn_data[matched.icode.index()].name;
        match (matched.constrained.map(|constrained| constrained.alternative), &matched.output) {
            (Some(Some(alternative)), Some(output)) => match &output.text {
                Assembly::Text(text) => {
                    format!("{name}/{alternative} {}", text.split_whitespace().collect::<Vec<_>>().join(" "))
                }
                Assembly::MustSplit => format!("{name} #"),
            },
            (Some(_), _) => format!("{name} unfit"),
            _ => format!("{name}+{}", matched.clobbers_to_add),
        }
    }

    /// Checks the server's answers, and that the dumps route gives the same as far as it can see.
    fn check(&mut self, phase: Phase, cases: &[(&str, &str)]) {
        let queries =
            self.queries(phase, &cases.iter().map(|(rtl, _)| format!("{rtl}\n")).collect::<String>());
        let mut dumps = Dumps::new(&self.compiler, &flags("-O2 -fno-pic"), self.names.clone()).unwrap();
        let served = self.server.answer(&self.arena, &queries).unwrap();
        let dumped = dumps.answer(&self.arena, &queries).unwrap();
        for (((query, mut served), dumped), (rtl, expected)) in
            queries.iter().zip(served).zip(dumped).zip(cases)
        {
            assert_eq!(self.describe(&served), *expected, "{rtl}");
            dumps.keep_observable(query, &mut served);
            assert_eq!(self.describe(&dumped), self.describe(&served), "{rtl}");
            assert_eq!(dumped.matched(), served.matched(), "{rtl}");
        }
    }
}

#[test]
fn both_routes_answer_for_riscv() {
    for name in ["riscv64-12", "riscv64-14"] {
        let mut bench = Bench::new(name);
        bench.check(
            Phase::BeforeReload,
            &[
                ("(set (reg:DI 200) (plus:DI (reg:DI 201) (const_int 2047)))", "adddi3+0"),
                ("(set (reg:DI 200) (plus:DI (reg:DI 201) (const_int 2048)))", "no match"),
                ("(set (reg:DI 200) (mem:DI (plus:DI (reg:DI 2) (const_int 8))))", "*movdi_64bit+0"),
            ],
        );
        bench.check(
            Phase::AfterReload,
            &[
                ("(set (reg:DI 10) (plus:DI (reg:DI 11) (const_int -5)))", "adddi3/1 addi a0,a1,-5"),
                ("(set (reg:DI 42) (plus:DI (reg:DI 11) (const_int 1)))", "adddi3 unfit"),
                ("(set (reg:DI 10) (bswap:QI (reg:DI 11)))", "no match"),
                ("(set (reg:DI 10) (high:DI (symbol_ref:DI (\"x\"))))", "*movdi_64bit/1 lui a0,%hi(x)"),
            ],
        );
    }
}

#[test]
fn both_routes_answer_for_x86() {
    let mut bench = Bench::new("x86_64-12");
    bench.check(Phase::BeforeReload, &[("(set (reg:SI 90) (xor:SI (reg:SI 90) (reg:SI 91)))", "*xorsi_1+1")]);
    bench.check(
        Phase::AfterReload,
        &[
            ("(set (reg:SI 0) (const_int 7))", "*movsi_internal/0 movl $7, %eax"),
            ("(set (pc) (label_ref 5))", "jump/0 jmp .L5"),
            ("(set (mem:TI (reg:DI 0)) (const_int 5))", "*movti_internal #"),
        ],
    );
}

#[test]
fn operands_are_nodes_of_the_question() {
    let mut bench = Bench::new("riscv64-12");
    let queries =
        bench.queries(Phase::BeforeReload, "(set (reg:DI 200) (plus:DI (reg:DI 201) (const_int 9)))");
    let answers = bench.server.answer(&bench.arena, &queries).unwrap();
    let (arena, set) = (&bench.arena, bench.arena.pattern(queries[0].insn));
    let sum = arena.xexp(set, 1);
    assert_eq!(
        answers[0].matched().unwrap().operands[..],
        [arena.xexp(set, 0), arena.xexp(sum, 0), arena.xexp(sum, 1)]
    );
}

#[test]
fn the_server_goes_on_after_failures_and_over_many_workers() {
    let mut bench = Bench::new("riscv64-12");
    let good = "(set (reg:DI 10) (const_int 1))";
    let lossage = "(set (reg:DI 10) (lo_sum:DI (reg:DI 10) (symbol_ref:DI (\"x\"))))";
    let mut queries = bench.queries(Phase::AfterReload, &[good, lossage, good, good].join("\n"));
    // No reader would let a null operand through.
    let broken = bench.arena.pattern(queries[2].insn);
    bench.arena.set_field(broken, 0, 0);
    queries = queries.repeat(1000);
    for _ in 0..60 {
        let answers = bench.server.answer(&bench.arena, &queries).unwrap();
        assert!(matches!(&answers[2].outcome, Outcome::Crash(crash) if crash.kind == CrashKind::Signal));
        assert_eq!(bench.describe(&answers[3]), "*movdi_64bit/1 li a0,1");
        assert!(answers.chunks(4).all(|four| four == &answers[..4]));
    }
}

#[test]
fn the_server_survives_an_ice_a_stack_overflow_a_loop_runaway_memory_and_a_kill() {
    let (mut bench, directory) = (Bench::new("x86_64-12"), tempfile::tempdir().unwrap());
    let library = directory.path().join("saboteur.so");
    let build = Command::new("g++").args(["-w", "-shared", "-fPIC", "-fno-rtti", "-o"]).arg(&library);
    let build = build.joined("-I", &bench.compiler.header_directories().unwrap()[0]);
    build.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real/saboteur.cc")).read().unwrap();
    let mut server = Server::start(&bench.compiler, &[format!("-fplugin={}", library.display())]).unwrap();

    let text: String = (7001..=7006).map(|value| format!("(set (reg:SI 0) (const_int {value}))\n")).collect();
    let queries = bench.queries(Phase::AfterReload, &text);
    let answers = server.answer(&bench.arena, &queries).unwrap();
    let described: Vec<_> = answers.iter().map(|answer| bench.describe(answer)).collect();
    assert_eq!(
        described,
        ["Abort", "Signal", "Exhausted", "Exhausted", "Signal", "*movsi_internal/0 movl $7006, %eax"]
    );
    assert!(matches!(&answers[0].outcome, Outcome::Crash(crash) if crash.place.ends_with("saboteur.cc:23")));
}
