//! Each program is run plain and optimized, and must give what the host's C++ compiler gives for it.

mod tiers;

use insnfuzz_cxx::{ErrorKind, check_text, evaluate_text};
use std::process::Command;

/// Declarations, and an expression of type `long`.
const PROGRAMS: &[(&str, &str)] = &[
    ("", "1 + 2 * 3 - (8 >> 1) % 3 + (-7 / 2) + (-1 < 0u) + (-1L < 0u) + '\\n' + 0x80000000 / 2"),
    (
        "#define SMALL(X) ((unsigned long) (X) + 2048 < 4096)\nlong v = -2049;",
        "SMALL (v) + 2 * SMALL (v + 1)",
    ),
    (
        "#define CAT(a, b) a##b\n#define S(x) #x\n#define V(f, ...) f (0, ##__VA_ARGS__)\nint g (int a, int b = 4) { return a + b; }",
        "CAT (1, 2) + CAT (, 3) + sizeof (S (a  \"b\")) + V (g) + V (g, 9)",
    ),
    (
        "#define N 1\nint f () { return N; }\n#undef N\n#define N 20\nint g () {\n#if defined N && N > 3\nreturn N;\n#else\nreturn 0;\n#endif\n}",
        "f () + g ()",
    ),
    ("int self = 3;\n#define self (self + 1)\n#define ID(x) x", "ID (ID (self))"),
    (
        "enum e { A, B = 5, C }; enum class k : unsigned char { X = 200, Y }; int f (int) { return 1; } int f (e) { return 2; } int f (long) { return 3; }",
        "C + (int) k::Y + f (A) * 1000 + f (A + 1) * 10000 + sizeof (k)",
    ),
    (
        "struct s { unsigned a : 3; int b : 5; char c; union { int i; short h[2]; }; }; long f () { s x = { 9, -3, 'a' }; x.i = 0x10002; x.b -= 2; return x.a + x.b * 10 + x.h[1] * 1000 + sizeof x * 10000; }",
        "f ()",
    ),
    (
        "int f (int n) { int t = 0; for (int i = 0; i < n; i++) { switch (i) { case 0 ... 1: continue; case 2: t += 5; default: t++; break; case 7: goto out; } t *= 2; } out: do t--; while (t % 7); return t; }",
        "f (4) + f (20)",
    ),
    (
        "static const struct { const char *name; int v[2]; } table[] = { { \"ab\", { 1, 2 } }, { \"cd\", 3, 4 } }; int m[][2] = { 1, 2, 3 };",
        "sizeof m +table[1].name[1] + table[1].v[1] + sizeof table / sizeof *table + m[1][0] + (&m[1][2] - m[1])",
    ),
    (
        "struct m { m () {} m (int v) : v (v) {} operator int () const { return v; } int v; }; struct w { w (const m &x) : v (x * 2) {} int v; }; int f (w x) { return x.v; }",
        "f (m (4)) + (m (3) == 3) + (true ? m (5) : m (6))",
    ),
    (
        "template <class T, int N = 2> struct a { T e[N]; T sum () const; template <class U> U as () { return e[0]; } }; template <class T, int N> T a<T, N>::sum () const { T t = 0; for (T x : e) t += x; return t; } a<long> x = { { 300, 2 } };",
        "x.sum () + x.as<char> ()",
    ),
    (
        "template <class T> struct p { static const int v = 0; }; template <class T> struct p<T *> { static const int v = 1 + p<T>::v; }; template <> struct p<char> { static const int v = 10; };",
        "p<int **>::v + p<char *>::v",
    ),
    (
        "template <bool B, class T> struct only {}; template <class T> struct only<true, T> { typedef T type; }; template <class T> typename only<sizeof (T) == 1, int>::type f (T) { return 1; } template <class T> typename only<sizeof (T) != 1, int>::type f (T) { return 20; }",
        "f ('a') + f (1L)",
    ),
    (
        "template <class D> struct base { int n = 3; int twice () { return 2 * static_cast<D *> (this)->get (); } }; struct pad { long p; }; struct d : pad, base<d> { int get () { return n + 1; } };",
        "d ().twice ()",
    ),
    (
        "long f () { int a = 1, b = 2; auto g = [&a, b] (int x) { a += x; return a + b; }; b = 50; int (*h) (int) = [] (int x) { return x * 2; }; return g (3) * 10 + h (a); }",
        "f ()",
    ),
    (
        "int log; struct guard { int v; guard (int v) : v (v) {} ~guard () { log = log * 10 + v; } }; int f () { guard a (1); for (;;) { guard b (2); break; } guard c (3); return 0; }",
        "(f (), log)",
    ),
    (
        "namespace n { struct v { int x; v operator+ (const v &o) const { return { x + o.x }; } v &operator++ () { x++; return *this; } }; int get (v a) { return a.x; } } using n::v; int f () { v a = { 1 }; return get (++a + a); }",
        "f ()",
    ),
    (
        "int a (int x) { return x + 1; } int b (int x) { return x * 2; } int (*const table[]) (int) = { a, b }; int fib (int n) { return n < 2 ? n : fib (n - 1) + fib (n - 2); }",
        "table[1] (table[0] (fib (10)))",
    ),
    (
        "void swap (int &a, int &b) { int t = a; a = b; b = t; } int next () { static int n = 5; return n++; } int f () { int x = next (), y = next (); swap (x, y); return ({ int z = x * 10; z + y; }); }",
        "f ()",
    ),
    (
        "struct m { constexpr m (int v) : v (v) {} constexpr operator int () const { return v; } int v; }; constexpr int twice (int n) { return 2 * n; } int f (int n) { char a[twice (3)]; switch (n) { case m (4): return sizeof a; } return 0; }",
        "f (4)",
    ),
    (
        "struct a { virtual int f () const = 0; virtual int g () { return 1; } int sum () { return f () * 10 + g (); } }; struct b : a { int n = 4; int f () const override { return n; } }; struct c : b { c () { n++; } int g () { return a::g () + 2; } }; int use (a &x) { return x.sum (); } int f () { b x; c y; return use (x) * 100 + use (y); }",
        "f ()",
    ),
    (
        "int order; int n (int v) { order = order * 10 + v; return 0; } int three (int, int, int) { return order; }",
        "three (n (1), n (2), n (3))",
    ),
    (
        "int f (int n) { int previous, total = 0; for (int i = 0; i < n; i++) { int now = i * i; if (i) total += now - previous; previous = now; } return total; }",
        "f (6) + (long) (2.5 * 3) + (long) 0x1.8p4",
    ),
];

#[test]
fn programs_give_what_the_host_compiler_gives() {
    let folder = tempfile::tempdir().unwrap();
    let mut driver = String::from("extern \"C\" int printf (const char *, ...);\n");
    let mut calls = String::new();
    for (index, (declarations, expression)) in PROGRAMS.iter().enumerate() {
        driver +=
            &format!("namespace p{index} {{\n{declarations}\nlong run () {{ return {expression}; }}\n}}\n");
        driver += "#undef N\n#undef S\n#undef V\n#undef self\n";
        calls += &format!("printf (\"%ld\\n\", p{index}::run ());");
    }
    let (source, program) = (folder.path().join("all.cc"), folder.path().join("all"));
    std::fs::write(&source, format!("{driver}int main () {{ {calls} }}")).unwrap();
    assert!(Command::new("g++").arg("-w").arg(&source).arg("-o").arg(&program).status().unwrap().success());
    let printed = String::from_utf8(Command::new(&program).output().unwrap().stdout).unwrap();
    assert_eq!(printed.lines().count(), PROGRAMS.len());
    for ((declarations, expression), expected) in PROGRAMS.iter().zip(printed.lines()) {
        let text = format!("{declarations}\nlong main () {{ return {expression}; }}");
        let result =
            evaluate_text(&text).map(|value| (value as i64).to_string()).map_err(|error| error.message);
        assert_eq!(result.as_deref(), Ok(expected), "{text}");
    }
}

fn failure(text: &str) -> (ErrorKind, String) {
    let error = evaluate_text(text).expect_err(text);
    (error.kind, error.message)
}

#[test]
fn undefined_behaviour_is_named() {
    for (body, message) in [
        ("int n = 64; return 1UL << n;", "shift of a 64-bit value by 64"),
        ("int n = 2147483647; return n + 1;", "signed overflow in 2147483647 + 1"),
        ("int n = 0; return 1 / n;", "division by zero"),
        ("int a[3] = {}, i = 3; return a[i];", "index 3 in an array of 3"),
        ("char a[3], *p = a; return p[3];", "access of 1 bytes at offset 3, outside an object"),
        ("", "control reaches the end of a function that has a result"),
    ] {
        assert_eq!(
            failure(&format!("long main () {{ {body} }}")),
            (ErrorKind::Undefined, message.to_owned())
        );
    }
    assert_eq!(failure("long main () { int *p = 0; return *p; }").0, ErrorKind::NullAccess);
}

#[test]
fn what_is_not_understood_fails_only_if_it_runs() {
    let with = |flag| {
        format!(
            "int on = {flag}; long main () {{ if (on == 1) mystery (); return on == 2 && riddle ? 1 : 7; }}"
        )
    };
    assert_eq!(evaluate_text(&with(0)).unwrap(), 7);
    assert_eq!(failure(&with(1)), (ErrorKind::Unsupported, "`mystery`".to_owned()));
    assert_eq!(failure(&with(2)), (ErrorKind::Unsupported, "`riddle`".to_owned()));
}

#[test]
fn limits_refuse_what_would_not_end() {
    let deep = format!("long main () {{ return {}1{}; }}", "(".repeat(100_000), ")".repeat(100_000));
    let doubling: String = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    for (text, message) in [
        ("long main () { for (;;); }", "budget"),
        ("long main () { return main (); }", "nest"),
        (&deep, "nests"),
        ("struct a : a, a {}; long main () { return a::b; }", "a::b"),
        (
            "template <class T> struct r { r<T *> a; r<const T *> b; }; long main () { r<int> x; return x.a.a.b.b; }",
            "C++",
        ),
        (&format!("{doubling} long main () {{ M40 }}"), "expand too far"),
        (
            "template <int N> struct r { static const int v = r<N + 1>::v; }; long main () { return r<0>::v; }",
            "nest",
        ),
    ] {
        let (kind, said) = failure(text);
        assert!(kind == ErrorKind::Unsupported && said.contains(message), "{said}");
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let text = "\u{feff}#define TWO \\\r\n 2\r\nlong main ()\r\n{\r\n  return TWO + sizeof \"a\\\r\nb\"; // end\r\n}\r\n";
    assert_eq!(evaluate_text(text).unwrap(), 5);
}

const ROUNDS: usize = 2000;

/// Words of the programs above, cut out, doubled and swapped for others.
#[test]
fn broken_programs_never_panic() {
    let texts: Vec<String> =
        PROGRAMS.iter().map(|(text, value)| format!("{text}\nlong main () {{ return {value}; }}")).collect();
    let words = |text: &str| {
        text.split_inclusive(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect::<Vec<_>>()
    };
    let all: Vec<String> = texts.iter().flat_map(|text| words(text)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut read = 0;
    for round in 0..ROUNDS {
        let mut text = words(&texts[round % texts.len()]);
        for _ in 0..random.usize(1..4) {
            let (at, from) = (random.usize(..text.len()), random.usize(..all.len() - 8));
            text.splice(
                at..(at + random.usize(..3)).min(text.len()),
                all[from..from + random.usize(..8)].iter().cloned(),
            );
        }
        let text = text.concat();
        read += usize::from(std::panic::catch_unwind(|| check_text(&text)).expect(&text).is_ok());
    }
    assert!(read > ROUNDS / 2, "only {read} got past the preprocessor");
}
