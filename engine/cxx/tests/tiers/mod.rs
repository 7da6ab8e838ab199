//! Programs that run long enough to be compiled, and then do what the compiler has not seen. `evaluate_text` holds
//! each tier to the interpreter's result, and to its message and place for a fault.

use insnfuzz_cxx::evaluate_text;

/// `f` is called with 0 to 39, so that it has machine code well before the end.
fn summed(declarations: &str, f: &str) -> insnfuzz_cxx::Result<u64> {
    // A call through a pointer is not inlined.
    evaluate_text(&format!(
        "{declarations}\nlong f (int n) {{\n{f}\n}}\nlong (*p) (int) = f;\n\
         long main () {{ unsigned long sum = 0; for (int n = 0; n < 40; n++) sum = sum * 3 + p (n); return sum; }}"
    ))
}

fn expected(f: impl Fn(u64) -> u64) -> u64 {
    (0..40).fold(0u64, |sum, n| sum.wrapping_mul(3).wrapping_add(f(n)))
}

#[test]
fn a_late_fault_is_worded_as_an_early_one() {
    for (f, message) in [
        ("return 2147483609 + n;", "signed overflow in 2147483609 + 39"),
        ("return 9223372036854775769L + n;", "signed overflow in 9223372036854775769 + 39"),
        ("return 1 << (n == 39 ? 32 : n & 7);", "shift of a 32-bit value by 32"),
        ("return 100 / (39 - n);", "division by zero"),
        ("return (-2147483647 - 1) / (38 - n | 1);", "signed overflow in -2147483648 / -1"),
        ("return table[n];", "index 39 in an array of 39"),
        ("int *q = table; return q[n];", "access of 4 bytes at offset 156, outside `table`"),
        ("int *q = table; return q[n] = 1;", "access of 4 bytes at offset 156, outside `table`"),
        ("char a[39] = {}, *q = a; return q[n];", "access of 1 bytes at offset 39, outside an object"),
        ("int *all[] = { table, 0 }; return *all[n / 39];", "access through a null pointer"),
        ("int *all[] = { table, (int *) fixed }; return *all[n / 39] = 5;", "a change to `fixed`"),
    ] {
        let error = summed("int table[39]; const int fixed[1] = { 1 };", f).expect_err(f);
        assert_eq!(error.message, message);
    }
}

#[test]
fn new_paths_and_new_objects_are_followed() {
    let cases =
        "switch (n) { case 0 ... 19: return 1; case 25: case 27: return 2; case 38: return 3; } return n;";
    let case = |n| match n {
        0..=19 => 1,
        25 | 27 => 2,
        38 => 3,
        _ => n,
    };
    assert_eq!(summed("", cases).unwrap(), expected(case));

    let objects = "long own = 7, *all[] = { &a, &b, &own }, *q = all[n < 20 ? 0 : n % 3]; return *q += n;";
    let totals = std::cell::RefCell::new([0, 0]);
    let object = |n: u64| match if n < 20 { 0 } else { n as usize % 3 } {
        2 => 7 + n,
        index => {
            totals.borrow_mut()[index] += n;
            totals.borrow()[index]
        }
    };
    assert_eq!(summed("long a, b;", objects).unwrap(), expected(object));

    let copies = "struct big { long v[12]; char c[3]; } kept; \
                  long many (long a, long b, long c, long d, long e, long f, long g) { return a + 2 * f + 3 * g; } \
                  long (*q) (long, long, long, long, long, long, long) = many;";
    let copy = "big old = kept, made = {}; made.v[n % 12] = n; made.c[2] = 1; kept = made; \
                return q (old.c[2], 0, 0, 0, 0, old.v[(n + 11) % 12], n);";
    assert_eq!(summed(copies, copy).unwrap(), expected(|n| n.min(1) + 2 * n.saturating_sub(1) + 3 * n));
}

#[test]
fn limits_hold_in_machine_code() {
    for (f, message) in [("while (n == 39); return 0;", "budget"), ("return n == 39 ? p (n) : 0;", "nest")] {
        assert!(summed("extern long (*p) (int);", f).unwrap_err().message.contains(message), "{f}");
    }
}

#[test]
fn random_arithmetic_is_the_same_in_each_tier() {
    const TYPES: [&str; 8] =
        ["bool", "char", "unsigned char", "short", "int", "unsigned", "long", "unsigned long"];
    const OPERATORS: [&str; 13] = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", ">=", "=="];
    fn expression(random: &mut fastrand::Rng, depth: u32) -> String {
        let ty = TYPES[random.usize(..TYPES.len())];
        if depth == 0 {
            return format!("({ty}) (n * {}ul + {})", random.u64(..) >> random.u32(..64), random.i8(..));
        }
        let (a, b) = (expression(random, depth - 1), expression(random, depth - 1));
        match OPERATORS[random.usize(..OPERATORS.len())] {
            operator @ ("<<" | ">>") => format!("({ty}) ({a} {operator} ({b} & 31))"),
            operator @ ("/" | "%") => format!("({ty}) ({a} {operator} ({b} | 1))"),
            operator => format!("({ty}) ({a} {operator} {b})"),
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    let defined =
        (0..60).filter(|_| summed("", &format!("return {};", expression(&mut random, 3))).is_ok()).count();
    assert!((20..60).contains(&defined), "{defined} had no undefined operation");
}
