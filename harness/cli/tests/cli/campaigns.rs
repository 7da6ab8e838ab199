//! Shards, baselines, interruptions, reports, and `diff --against`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use insnfuzz_harness::finding::{Confirmed, FindingStore};
use insnfuzz_harness::generate::Stream;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{compiled, edited_tree, insnfuzz, toolchain_path};

const DIFF: &str = "diff --json --check recog,asm --seed 1 --count 6000";

fn last(directory: &Path, line: &str, status: i32) -> Value {
    insnfuzz(directory, line, "").json(status).pop().unwrap()
}

fn files_below(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let content = |path: PathBuf| (path.strip_prefix(folder).unwrap().to_owned(), fs::read(&path).unwrap());
    paths.filter(|path| path.is_file()).map(content).collect()
}

#[test]
fn shards_and_jobs_do_not_change_the_findings() {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    let whole = last(directory, &format!("{DIFF} --out whole"), 0);
    last(directory, &format!("{DIFF} --jobs 3 --out jobs"), 0);
    let shards = [1, 2].map(|shard| last(directory, &format!("{DIFF} --shard {shard}/2 --out s{shard}"), 0));
    let merged = last(directory, "merge --json s2 s1 --out merged", 0);
    for key in ["checked", "accepted", "faults"] {
        let sum: u64 = shards.iter().map(|shard| shard[key].as_u64().unwrap()).sum();
        assert_eq!((&merged[key], &whole[key]), (&json!(sum), &json!(sum)));
    }
    let findings = |out: &str| files_below(&directory.join(out).join("findings"));
    assert!(!findings("whole").is_empty());
    assert!(findings("whole") == findings("jobs") && findings("whole") == findings("merged"));

    let before = files_below(&directory.join("merged"));
    assert_eq!(last(directory, "merge --json s1 merged s2 s1 --out merged", 0), merged);
    assert!(files_below(&directory.join("merged")) == before);
    insnfuzz(directory, "merge s1 nowhere --out merged", "").is_refused_with(&["nowhere"]);
}

#[test]
fn only_new_findings_fail_and_fixed_ones_are_listed() {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    let standing =
        |line: &str, status| insnfuzz(directory, line, "").json(status).into_iter().nth_back(1).unwrap();
    edited_tree(directory, "riscv.md", "\"mulw\\t%0,%1,%2\"\n", "\"mulw\\t%0,%2,%1\"\n");
    let first = insnfuzz(directory, &format!("{DIFF} --source tree --out first -- -O2"), "").json(1);
    let changed = &first.iter().find(|line| line["finding"]["kind"] == "mismatch").unwrap()["finding"]["id"];

    // Every line of the port moves.
    let port = directory.join("tree/gcc/config/riscv/riscv.md");
    fs::write(&port, format!(";; More.\n\n{}", fs::read_to_string(&port).unwrap())).unwrap();
    let again = standing(&format!("{DIFF} --source tree --baseline first --out second -- -O2"), 0);
    assert_eq!((&again["new"], &again["fixed"]), (&json!([]), &json!([])));
    assert!(again["known"].as_array().unwrap().len() > 1);

    // So short a run meets next to nothing, and yet the faults do not pass for fixed.
    let mended = standing("diff --json --count 1 --seed 1 --baseline first --out third -- -O2", 0);
    assert_eq!(mended["fixed"], json!([changed]));
    assert_eq!(last(directory, "report --json third", 0)["fixed"], json!([changed]));

    fs::remove_dir_all(directory.join("first/findings").join(changed.as_str().unwrap())).unwrap();
    assert_eq!(
        standing(&format!("{DIFF} --source tree --baseline first -- -O2"), 1)["new"],
        json!([changed])
    );
    last(directory, "report --json second --baseline first", 1);
    fs::copy(directory.join("second/baseline.txt"), directory.join("known.txt")).unwrap();
    last(directory, "report --json second --baseline known.txt", 0);
    // The same unconfirmed findings fail nothing if a hunt made them.
    let record = fs::read_dir(directory.join("second/runs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .max()
        .unwrap();
    fs::write(&record, fs::read_to_string(&record).unwrap().replace("\"diff\"", "\"hunt\"")).unwrap();
    assert_eq!(last(directory, "report --json second --baseline first", 0)["new"], json!([changed]));
    insnfuzz(directory, "diff --baseline tree", "").is_refused_with(&["tree", "not a campaign"]);
}

#[test]
fn a_killed_run_keeps_its_findings_whole_and_resumes() {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    let line = "diff --json --check recog,asm --seed 1 --count 100000 --out";
    let whole = last(directory, &format!("{line} whole"), 0);
    let (line, out, mut stream) = (format!("{line} killed"), directory.join("killed"), Stream::new(1));
    let record = || insnfuzz_harness::campaign::Run::load_all(&out).unwrap().pop();
    for kill in 0..5 {
        let command = duct::cmd(env!("CARGO_BIN_EXE_insnfuzz"), line.split(' ')).dir(directory);
        let child = command.stdout_null().stderr_null().unchecked().start().unwrap();
        while kill == 0 && record().is_none_or(|run| run.history.is_empty()) {
            std::thread::sleep(Duration::from_millis(10));
        }
        std::thread::sleep(Duration::from_millis(stream.word() % (1 + 50 * kill)));
        child.kill().unwrap();
        child.wait().unwrap();
        FindingStore::new(&out).load_all().unwrap();
    }
    let resumed = insnfuzz(directory, &line, "");
    assert!(resumed.stderr.contains("resuming"), "{}", resumed.stderr);
    let summary = resumed.json(0).pop().unwrap();
    for key in ["checked", "accepted", "fault_places", "reached_patterns"] {
        assert_eq!(summary[key], whole[key]);
    }
    assert!(files_below(&out.join("findings")) == files_below(&directory.join("whole/findings")));
}

#[test]
fn reports_are_valid_and_keep_text_as_text() {
    const AWKWARD: &str = "*<optab><mode>3 & \"x\" </pre><script>alert(1)</script> ]]> a|b \u{1b}";
    let directory = tempdir().unwrap();
    let (directory, out) = (directory.path(), directory.path().join("out"));
    last(directory, &format!("{DIFF} --out out"), 0);
    let store = FindingStore::new(&out);
    let mut finding = store.load_all().unwrap().into_iter().find(|it| it.locations.len() > 1).unwrap();
    (finding.title, finding.report, finding.reproducer_text) =
        (AWKWARD.into(), AWKWARD.into(), AWKWARD.into());
    finding.confirmed = Confirmed::C;
    store.save(&finding).unwrap();
    fs::create_dir(directory.join("empty")).unwrap();

    let schema = toolchain_path("riscv64-14 --tree").join("gcc/testsuite/lib/sarif-schema-2.1.0.json");
    for folder in ["out", "empty"] {
        last(directory, &format!("report --json {folder}"), 0);
        let validate = duct::cmd!("/usr/bin/python3", "-m", "jsonschema", "-i", "results.sarif", &schema);
        validate.dir(directory.join(folder)).run().unwrap();
    }
    let failure = "import xml.etree.ElementTree as xml; print(xml.parse('junit.xml').find('.//failure').get('message'))";
    let message = duct::cmd!("/usr/bin/python3", "-X", "utf8", "-c", failure).dir(&out).read().unwrap();
    assert_eq!(message, AWKWARD.replace('\u{1b}', "\u{fffd}"));

    let read = |name: &str| fs::read_to_string(out.join(name)).unwrap();
    let sarif: Value = serde_json::from_str(&read("results.sarif")).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert!(place["artifactLocation"]["uri"].as_str().unwrap().ends_with(".md"), "{place}");
    let page = read("index.html");
    assert!(
        page.contains("*&lt;optab&gt;&lt;mode&gt;3 &amp; &quot;x&quot;") && !page.contains("<script>alert")
    );
    assert!(page.contains("<polyline") && page.contains("(define_insn &quot;adddi3&quot;"));
    assert!(read("summary.md").contains("]]> a\\|b"));
}

#[test]
fn two_compilers_are_compared_on_insns_and_on_programs() {
    let directory =
        compiled("long same (long a) { return a + 1; } long other (void) { return 0x12345678912; }");
    let directory = directory.path();
    let itself = last(directory, "diff --json --against riscv64-12 --seed 1 --count 4000", 0);
    assert_eq!(itself["agreed"], 4000);
    assert_eq!(last(directory, "diff --json --against riscv64-12 t.c t.final -- -O2", 0)["mismatched"], 0);

    let titles =
        |lines: &[Value]| lines.iter().map(|line| line["finding"]["title"].to_string()).collect::<String>();
    let programs = titles(&insnfuzz(directory, "diff --json --against riscv64-14 t.c -- -O2", "").json(1));
    assert!(programs.contains("differ in other") && !programs.contains("differ in same"), "{programs}");

    // Register 100 is a pseudo in GCC 12 and a vector register in GCC 14.
    let insns =
        "(set (reg:DI 100) (plus:DI (reg:DI 101) (reg:DI 102))) (set (reg:SI 100) (neg:SI (reg:SI 101)))";
    let lines = insnfuzz(directory, "diff --json --against riscv64-14 - -- -O2", insns).json(1);
    assert!(lines.len() == 2 && titles(&lines).contains("negsi2 against *negsi2"), "{lines:?}");
    let case = format!("{}/case.rtl", lines[0]["folder"].as_str().unwrap());
    let replayed = insnfuzz(directory, &format!("diff --json --against riscv64-14 {case}"), "").json(1);
    assert_eq!(replayed[0]["finding"]["id"], lines[0]["finding"]["id"]);
    insnfuzz(directory, "diff --against x86_64-12", "").is_refused_with(&["riscv64", "x86_64"]);
}

#[test]
fn a_night_takes_the_one_before_as_its_baseline() {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    edited_tree(directory, "riscv.md", "\"mulw\\t%0,%1,%2\"\n", "\"mulw\\t%0,%2,%1\"\n");
    let night = |settings: &str| {
        fs::write(directory.join("nightly.toml"), settings).unwrap();
        let script =
            duct::cmd!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/nightly"), "nightly.toml");
        let script = script.env("INSNFUZZ", env!("CARGO_BIN_EXE_insnfuzz")).dir(directory);
        let output = script.stderr_to_stdout().stdout_capture().unchecked().run().unwrap();
        (output.status.code().unwrap(), String::from_utf8_lossy(&output.stdout).into_owned())
    };
    // However short the time, a run checks one batch, and that of the patched tree is aimed at the change.
    let settings = "time = '0s'\nshares = { diff = 1 }\n[[compiler]]\ngcc = 'riscv64-12'\nflags = ['-O2']\n";
    let (status, output) = night(&format!("{settings}source = 'tree'\n"));
    assert!(status == 1 && output.contains("now printed otherwise"), "{output}");
    let (_, output) = night(settings);
    assert!(output.contains(", 1 fixed"), "{output}");
    assert!(directory.join("insnfuzz-nightly/latest/index.html").is_file());
    let (status, output) = night("tiem = '1h'");
    assert!(status == 2 && output.contains("unknown key `tiem`"), "{output}");
}

#[test]
fn completions_name_the_commands_and_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = insnfuzz(Path::new("."), &format!("completions {shell}"), "").stdout;
        assert!(script.contains("merge") && script.contains("baseline"), "{shell}");
    }
}
