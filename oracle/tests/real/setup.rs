use std::fs;
use std::path::Path;

use insnfuzz_oracle::process::Command;
use insnfuzz_oracle::toolchain::{InstallOptions, Toolchain, ToolchainName};
use insnfuzz_oracle::{Cache, Compiler, Error, SourceTree, load_snapshot, parse_snapshot, save_snapshot};
use insnfuzz_rtl::{OptionValue, Poly};

use crate::{compiler, flags};

#[test]
fn a_snapshot_holds_what_the_flags_set() {
    let riscv = compiler("riscv64-12");
    for (set, word) in [("-march=rv32gc -mabi=ilp32d", "SI"), ("-march=rv64gc -mabi=lp64d", "DI")] {
        let snapshot = riscv.snapshot(&flags(&format!("{set} -O2 -mtune=rocket"))).unwrap();
        assert_eq!(snapshot.globals["word_mode"].bytes[0], snapshot.modes.by_name(word).unwrap().0 as u8);
        assert_eq!(snapshot.integer_option("optimize"), Some(2));
        assert_eq!(snapshot.options["riscv_tune_string"], OptionValue::String("rocket".into()));
        assert_eq!(snapshot.port.md_file, "gcc/config/riscv/riscv.md");
        assert!(snapshot.headers["tm.h"].contains("config/riscv/riscv.h"));
    }
}

#[test]
fn mode_sizes_follow_the_flags() {
    let size = |set| {
        let modes = compiler("riscv64-14").snapshot(&flags(set)).unwrap().modes;
        modes.info(modes.by_name("RVVM1SI").unwrap()).size
    };
    assert_eq!(size("-march=rv64gcv"), Poly(16, 16));
    assert_eq!(size("-march=rv64gcv_zvl256b -mrvv-vector-bits=zvl"), Poly(32, 0));
}

#[test]
fn flags_in_a_file_are_never_answered_from_a_stale_cache() {
    let (riscv, file) = (compiler("riscv64-12"), tempfile::NamedTempFile::new().unwrap());
    for level in [1, 3] {
        fs::write(&file, format!("-O{level}")).unwrap();
        let snapshot = riscv.snapshot(&[format!("@{}", file.path().display())]).unwrap();
        assert_eq!(snapshot.integer_option("optimize"), Some(level));
    }
}

#[test]
fn a_saved_snapshot_loads_unless_it_is_damaged() {
    let (snapshot, file) =
        (compiler("x86_64-12").snapshot(&[]).unwrap(), tempfile::NamedTempFile::new().unwrap());
    save_snapshot(&snapshot, file.path()).unwrap();
    assert!(load_snapshot(file.path()).unwrap() == snapshot);
    let bytes = fs::read(file.path()).unwrap();
    assert!(parse_snapshot(&bytes[..bytes.len() - 1]).unwrap_err().contains("cut short"));
    assert!(parse_snapshot(b"insnfuzz snapshot, format 1000\n").unwrap_err().contains("another version"));
    assert!(parse_snapshot(b"\x7fELF").unwrap_err().contains("not a file"));
}

#[test]
fn bad_flags_are_refused_in_the_compilers_words() {
    for (name, flag, words) in [
        ("riscv64-12", "-mnothing", "unrecognized command-line option"),
        ("x86_64-12", "-march=nothing", "bad value"),
        ("x86_64-12", "-fsyntax-only", "generates no code"),
    ] {
        let error = compiler(name).snapshot(&flags(flag)).unwrap_err();
        assert!(matches!(error, Error::Flags { .. }) && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn every_listed_flag_is_taken() {
    for compiler in ["riscv64-12", "x86_64-12", "riscv64-14"].map(compiler) {
        let variations = compiler.target().variations.iter().flatten().map(|flag| vec![flag.clone()]);
        for set in compiler.flag_sets().into_iter().chain(variations) {
            let output =
                compiler.command(&set).args(["-S", "-x", "c", "/dev/null", "-o", "-"]).output().unwrap();
            assert!(output.succeeded(), "{}: {}", compiler.name, output.stderr);
        }
    }
}

#[test]
fn what_is_no_compiler_is_named() {
    let message = |name| Compiler::open(&Cache::of_user().unwrap(), name).unwrap_err().to_string();
    assert!(message("sparc64-13").contains("insnfuzz toolchain add sparc64-13"));
    assert!(message("/nowhere/gcc").contains("there is no compiler"));
    assert!(message("true").contains("is not a GCC driver"));
    assert!("../x-12".parse::<ToolchainName>().is_err());
}

#[test]
fn a_tree_of_another_version_is_refused() {
    let newer = compiler("riscv64-14").source(None).unwrap();
    let error = compiler("riscv64-12").source(Some(&newer.root)).unwrap_err().to_string();
    assert!(error.contains("is GCC 14.2.0, but the compiler is GCC 12.2.0"), "{error}");
    assert!(SourceTree::open(&newer.root.join("gcc")).unwrap_err().to_string().contains("the folder above"));
}

#[test]
fn an_install_from_an_unsigned_mirror_fails_and_leaves_nothing() {
    let (mirror, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let index = mirror.path().join("dists/bookworm/main/binary-amd64");
    fs::create_dir_all(&index).unwrap();
    fs::write(index.join("Packages"), "").unwrap();
    fs::write(mirror.path().join("dists/bookworm/Release"), "Codename: bookworm\nComponents: main\n")
        .unwrap();

    let cache = Cache::at(home.path()).unwrap();
    let options = InstallOptions { mirror: Some(format!("file:{}", mirror.path().display())), suite: None };
    let error = Toolchain::add(&cache, &"riscv64-12".parse().unwrap(), &options, &|_| ()).unwrap_err();
    assert!(error.to_string().contains("is not signed"), "{error}");
    let left: Vec<_> = fs::read_dir(home.path().join("toolchains"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    assert_eq!(left, [Path::new(".riscv64-12.lock")]);
}

#[test]
fn a_damaged_cache_entry_is_made_again() {
    let home = tempfile::tempdir().unwrap();
    let cache = Cache::at(home.path()).unwrap();
    let get = |fresh: u32| cache.value("numbers", "key", || Ok::<_, Error>(fresh)).unwrap();
    assert_eq!((get(1), get(2)), (1, 1));
    let mut bytes = fs::read(cache.path("numbers", "key")).unwrap();
    *bytes.last_mut().unwrap() ^= 4;
    fs::write(cache.path("numbers", "key"), bytes).unwrap();
    assert_eq!(get(3), 3);
}

/// Lays out the files of an installed toolchain as `make cc1 xgcc` would have left them.
#[test]
fn a_build_tree_gives_its_source_and_its_headers_and_a_new_cc1_is_noticed() {
    let (installed, home) = (compiler("riscv64-12"), tempfile::tempdir().unwrap());
    let (source, objects) = (installed.source(None).unwrap().root, home.path().join("build/gcc"));
    fs::create_dir_all(&objects).unwrap();
    let cc1 = installed.command(&flags("-print-prog-name=cc1")).read().unwrap();
    let copy =
        |from: &Path, name| Command::new("cp").arg("-rL").arg(from).arg(objects.join(name)).read().unwrap();
    copy(&installed.header_directories().unwrap()[0].join("."), "");
    copy(cc1.trim_end().as_ref(), "cc1");
    copy(&installed.driver, "xgcc");
    fs::write(objects.join("Makefile"), format!("srcdir = {}/gcc\n", source.display())).unwrap();
    let files = || fs::read_dir(&objects).unwrap().count();
    let before = files();

    let cache = Cache::at(&home.path().join("cache")).unwrap();
    let built = Compiler::open(&cache, objects.join("xgcc").to_str().unwrap()).unwrap();
    assert_eq!(built.source(None).unwrap().root, source);
    assert_eq!(built.insn_data().unwrap(), installed.insn_data().unwrap());
    assert_eq!(files(), before);

    let identity = built.identity().unwrap();
    Command::new("truncate").args(["--size", "+1"]).arg(objects.join("cc1")).read().unwrap();
    assert_ne!(built.identity().unwrap(), identity);
}
