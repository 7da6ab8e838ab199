//! The reader and the matcher against the real compilers. `scripts/test` installs them.

use std::rc::Rc;

use insnfuzz_harness::generate::{Dice, Stream};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_match::{RuleId, Rules};
use insnfuzz_simplify::fuzz::MatchFuzzer;
use insnfuzz_simplify::{Bench, Generator, Report};

const SYNTAX: &str = include_str!("../../../corpora/match_reader/syntax.pd");

fn bench(name: &str, flags: &[&str]) -> Bench {
    let flags: Vec<String> = flags.iter().map(|flag| flag.to_string()).collect();
    Bench::open(&Workspace::open(&Setup::for_compiler(name)).unwrap(), &flags).unwrap()
}

#[test]
fn statements_made_from_the_rules_simplify_as_in_the_compiler() {
    for (name, flags) in
        [("riscv64-12", &[][..]), ("x86_64-12", &["-fwrapv", "-mpopcnt", "-mlzcnt"]), ("riscv64-14", &[])]
    {
        let mut bench = bench(name, flags);
        let generator = Generator::new(&bench);
        let report = bench.check_generated(&generator, &generator.rules(), 2_000, 1).unwrap();
        let coverage = report.coverage(&bench.simplifier.rules);
        assert_eq!(report.comparison.mismatches, [""; 0], "{name}");
        assert_eq!(coverage.unsupported_lines, [0; 0], "{name}: {:?}", report.comparison.tally);
        assert!(coverage.generated_rules > 350 && coverage.fired_rules > 250, "{name}: {coverage:?}");
    }
}

/// A set bit of precision 1 is not 1, a division by zero overflows, and a count may be narrower than the width.
#[test]
fn truth_values_and_zero_divisors_are_computed_with_as_in_the_compiler() {
    let source = "
        _Bool __GIMPLE (ssa) f (_Bool a, _Bool b, unsigned long long c, short d) {
          _Bool _5; _Bool _6; _Bool _7; unsigned long long _8; unsigned long long _9;
          short _10; short _11; short _12; short _13;
          unsigned long long _14; unsigned _15; unsigned long long _16; unsigned long long _17;
        __BB(2):
          _5 = a_1(D) * b_2(D);
          _6 = a_1(D) / _Literal (_Bool) 1;
          _7 = _6 != _Literal (_Bool) 1;
          _8 = c_3(D) << _Literal (_Bool) 1;
          _9 = _8 >> _Literal (_Bool) 1;
          _14 = c_3(D) >> _Literal (_Bool) 0;
          _15 = (unsigned) _14;
          _16 = (unsigned long long) _15;
          _17 = _16 << _Literal (_Bool) 0;
          _10 = d_4(D) * _Literal (short) 3;
          _11 = _10 % _Literal (short) 0;
          _12 = d_4(D) / _Literal (short) 3;
          _13 = _12 / _Literal (short) 9;
          return _7;
        }
        int g (void) { unsigned n = 12; return __builtin_popcount (n); }";
    let (file, mut report) = (tempfile::NamedTempFile::new().unwrap(), Report::default());
    std::fs::write(&file, source).unwrap();
    bench("riscv64-12", &[]).check_file(file.path(), &mut report).unwrap();
    assert_eq!(report.comparison.mismatches, [""; 0]);
    assert!(report.comparison.tally.agreed == report.comparison.tally.checked && report.simplified >= 4);
}

#[test]
fn the_reader_expands_each_construct_and_places_mistakes() {
    let vocabulary = bench("riscv64-12", &[]).simplifier.rules.vocabulary.clone();
    let read = |text: &str| Rules::read(text, Rc::clone(&vocabulary));
    for text in [SYNTAX.to_owned(), format!("\u{feff}{}", SYNTAX.replace('\n', "\r\n"))] {
        let rules = read(&text).unwrap();
        let counts: Vec<usize> = rules.simplifications().map(|rule| rules.variants(rule).len()).collect();
        assert_eq!(counts, [1, 16, 4, 5]);
        assert_eq!(rules.get(RuleId(3)).result_lines().collect::<Vec<_>>(), [20, 22, 23]);
        let last = rules.variants(RuleId(3)).pop().unwrap();
        assert_eq!(last.text(&last.pattern, &rules), "(bit_ior @0 (bit_xor@3 @0 small@1))");
    }
    let deep = format!("(simplify {} @0 {} @0)", "(negate ".repeat(200), ")".repeat(200));
    let wide = format!("(simplify {} @0 {} @0)", "(plus:c @1 ".repeat(40), ")".repeat(40));
    for (text, message) in [
        ("\n(simplify (pluss @0 @1) @0)", "gcc/match.pd:2: there is no operator `pluss`"),
        ("(simplify (plus @0) @0)", "gcc/match.pd:1: `plus` takes 2 operands, not 1"),
        ("(simplify (plus @0 @1)\n (if (f (@2)) @0))", "gcc/match.pd:2: the pattern has no capture @2"),
        ("(simplify (plus:x @0 @1) @0)", "gcc/match.pd:1: there is no flag `x`; expected c, C or s"),
        ("(simplify (plus @0 @1))", "gcc/match.pd:1: a result is missing"),
        ("(simplify (plus @0 @1)\n @0", "gcc/match.pd:2: the file ends inside a rule"),
        (&deep, "gcc/match.pd:1: parentheses nest more than 100 deep"),
        (&wide, "gcc/match.pd:1: the rule stands for more than 50000 patterns"),
    ] {
        assert_eq!(read(text).err().unwrap().to_string(), message);
    }
}

#[test]
fn the_fuzz_targets_check_statements_and_survive_damaged_rules() {
    let (mut fuzzer, mut stream) = (MatchFuzzer::new(&Setup::default()).unwrap(), Stream::new(1));
    let mut counters = [0; insnfuzz_harness::fuzz::COUNTERS];
    assert_eq!(fuzzer.run(&[], &mut counters).unwrap(), 0);
    assert!((0..5).map(|_| fuzzer.run(&stream.bytes::<1024>(), &mut counters).unwrap()).sum::<u64>() > 200);
    assert!(counters.iter().filter(|&&count| count > 0).count() > 100);
    let is_read = |_: &usize| {
        let (bytes, mut text) = (stream.bytes::<8>(), SYNTAX.as_bytes().to_vec());
        let mut dice = Dice::new(&bytes);
        let start = dice.below(text.len() - 8);
        text.drain(start..start + dice.below(8));
        fuzzer.read(&text) > 0
    };
    assert!((100..900).contains(&(0..1000).filter(is_read).count()));
}

/// The plugin asks about one statement at a time. This is the stock compiler, on whole functions.
#[test]
fn whole_functions_get_the_rules_that_forward_propagation_dumps() {
    let workspace = Workspace::open(&Setup::default()).unwrap();
    let (mut bench, mut stream) = (Bench::open(&workspace, &[]).unwrap(), Stream::new(1));
    let (generator, directory) = (Generator::new(&bench), tempfile::tempdir().unwrap());
    let make = |(number, rule)| generator.function(rule, number, &mut Dice::new(&stream.bytes::<512>()));
    let texts = generator.rules().repeat(4).into_iter().enumerate().filter_map(make);
    let source: String = texts.filter(|text| Generator::compiles_as_it_is(text)).collect();
    let (file, dump) = (directory.path().join("t.c"), directory.path().join("dump"));
    std::fs::write(&file, source.replace("(ssa)", "(ssa, startwith (\"forwprop1\"))")).unwrap();
    let flags = ["-O2", "-w", "-fgimple", "-S", "-o", "/dev/null"].map(String::from);
    let command = workspace.compiler().unwrap().command(&flags);
    command.joined("-fdump-tree-forwprop1-folding=", &dump).arg(&file).read().unwrap();

    let (dump, export) = (std::fs::read_to_string(dump).unwrap(), bench.functions(&file).unwrap().0);
    let line =
        |text: &str| text.strip_prefix("Applying pattern match.pd:")?.split_once(", gimple")?.0.parse().ok();
    let (mut fired, mut same) = (0, 0);
    for function in export.functions.iter().map(|exported| &exported.function) {
        let part =
            dump.split(";; Function ").find(|part| part.starts_with(&format!("{} ", function.name))).unwrap();
        let attempts = bench.simplify(&file, function, None).unwrap();
        let ours: Vec<u32> = attempts
            .into_iter()
            .flat_map(|attempt| attempt.outcome.unwrap().applied)
            .map(|applied| applied.line)
            .collect();
        let theirs: Vec<u32> = part.lines().filter_map(line).collect();
        (fired, same) = (
            fired + usize::from(!theirs.is_empty()),
            same + usize::from(!theirs.is_empty() && ours == theirs),
        );
    }
    // The pass also has transformations of its own, after which other rules fit.
    assert!(fired > 500 && same * 100 >= fired * 98, "{same} of {fired}");
}
