//! Links `recog` and `asm` with the stand-ins of `src/lean.rs`.

/// libFuzzer watches comparisons to guess bytes that a parser wants, and these targets' bytes are dice.
const IGNORED: &str = "cmp1 cmp2 cmp4 cmp8 const_cmp1 const_cmp2 const_cmp4 const_cmp8 switch pc_indir";

fn main() {
    let ignored = IGNORED.split(' ').map(|hook| (format!("__sanitizer_cov_trace_{hook}"), "insnfuzz_ignore"));
    let replaced = [("LLVMFuzzerInitialize".to_owned(), "insnfuzz_initialize")];
    for (function, stand_in) in ignored.chain(replaced) {
        for target in ["recog", "asm"] {
            println!(
                "cargo::rustc-link-arg-bin={target}=-Wl,--wrap={function},--defsym=__wrap_{function}={stand_in}"
            );
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}
