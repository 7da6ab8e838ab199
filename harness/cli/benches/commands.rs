//! Whole commands, as a user waits for them. `INSNFUZZ_GCC` and `INSNFUZZ_FLAGS` choose the compiler, and a word after
//! `--` picks one table: `first`, `dump`, `file` or `growth`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use insnfuzz_harness::session::{Setup, Workspace};
use wait4::Wait4;

const PROGRAM: &str = env!("CARGO_BIN_EXE_insnfuzz");
const DUMP_BYTES: usize = 100_000_000;
const TINY: &str = "long f (long *a, int n) { long s = 0; while (n--) s += a[n] * n / 3; return s; }\n";

#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    /// With all child processes.
    cpu: f64,
    megabytes: u64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:7.3} s wall {:7.3} s CPU {:4} MB", self.wall, self.cpu, self.megabytes)
    }
}

/// The least of some runs, which is the one that other work disturbed least.
fn least(runs: usize, mut command: impl FnMut() -> Result<Command>) -> Result<Cost> {
    let mut least = Cost { wall: f64::MAX, cpu: f64::MAX, megabytes: 0 };
    for _ in 0..runs {
        let (mut command, start) = (command()?, Instant::now());
        let used = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
        ensure!(matches!(used.status.code(), Some(0 | 1)), "{command:?} failed");
        least = Cost {
            wall: least.wall.min(start.elapsed().as_secs_f64()),
            cpu: least.cpu.min((used.rusage.utime + used.rusage.stime).as_secs_f64()),
            megabytes: used.rusage.maxrss >> 20,
        };
    }
    Ok(least)
}

struct Bench<'a> {
    workspace: Workspace,
    flags: Vec<String>,
    folder: &'a Path,
}

fn main() -> Result<()> {
    let setup = Setup::from_environment()?;
    let (workspace, folder) = (Workspace::open(&setup)?, tempfile::tempdir()?);
    let flags = if setup.flags.is_empty() { vec!["-O2".into()] } else { setup.flags };
    println!("{} {}", workspace.compiler()?.name, flags.join(" "));
    let bench = Bench { workspace, flags, folder: folder.path() };
    let chosen = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let tables = [Bench::first_answer, Bench::dump, Bench::file, Bench::growth];
    for (name, table) in ["first", "dump", "file", "growth"].into_iter().zip(tables) {
        if chosen.as_ref().is_none_or(|chosen| chosen == name) {
            println!();
            table(&bench)?;
        }
    }
    Ok(())
}

impl Bench<'_> {
    fn insnfuzz(&self, words: &str) -> Result<Command> {
        let mut command = Command::new(PROGRAM);
        command.current_dir(self.folder).args(words.split(' ')).arg("--").args(&self.flags);
        Ok(command)
    }

    /// Compiles `STEM.c` with the dumps that `diff` compares.
    fn gcc(&self, stem: &str) -> Result<Command> {
        let compiler = self.workspace.compiler()?;
        let mut command = Command::new(&compiler.driver);
        command.current_dir(self.folder).args(&compiler.driver_args).args(&self.flags);
        command.args(["-w", "-S", "-dp", &format!("{stem}.c")]);
        command.args(
            ["expand-details", "vregs", "final"].map(|pass| format!("-fdump-rtl-{pass}={stem}.{pass}")),
        );
        Ok(command)
    }

    /// Writes a generated program as `gN.c`, and returns that stem.
    fn generate(&self, functions: usize) -> Result<String> {
        let arguments = ["program", "--seed", "5", "--functions", &functions.to_string()];
        fs::write(self.folder.join(format!("g{functions}.c")), duct::cmd(PROGRAM, arguments).read()?)?;
        Ok(format!("g{functions}"))
    }

    fn first_answer(&self) -> Result<()> {
        fs::write(self.folder.join("one.rtl"), "(set (reg:DI 1) (const_int 1))")?;
        println!("{:32}{}", "first answer, cached", least(6, || self.insnfuzz("asm one.rtl"))?);
        let (port, tree) = (self.workspace.snapshot(&self.flags)?.port, self.folder.join("tree"));
        duct::cmd!("cp", "-rs", &self.workspace.tree.root, &tree).run()?;
        for (what, file, comment) in [(".md", port.md_file, ";;"), (".cc", port.main_source, "//")] {
            let (mut text, path) = (fs::read_to_string(tree.join(&file))?, tree.join(&file));
            let cost = least(5, || {
                text += &format!("{comment} an edit\n");
                // Writing through the link would change the installed tree.
                fs::remove_file(&path)?;
                fs::write(&path, &text)?;
                self.insnfuzz("asm one.rtl --source tree")
            })?;
            println!("{:32}{cost}", format!("after an edit to the {what}"));
        }
        Ok(())
    }

    fn dump(&self) -> Result<()> {
        let stem = self.generate(400)?;
        least(1, || self.gcc(&stem))?;
        let [early, late] =
            ["vregs", "final"].map(|pass| fs::read(self.folder.join(format!("{stem}.{pass}"))));
        let both = [early?, late?].concat();
        for (words, bytes) in [("recog", DUMP_BYTES), ("recog --json", DUMP_BYTES), ("recog", 4 * DUMP_BYTES)]
        {
            let copies = bytes.div_ceil(both.len());
            let mut file = fs::File::create(self.folder.join("all.dump"))?;
            (0..copies).try_for_each(|_| std::io::Write::write_all(&mut file, &both))?;
            let cost = least(3, || self.insnfuzz(&format!("{words} all.dump")))?;
            let megabytes = (copies * both.len()) as f64 / 1e6;
            println!("{:32}{cost} {:5.0} MB/s", format!("{words}, {megabytes:.0} MB"), megabytes / cost.wall);
        }
        Ok(())
    }

    fn file(&self) -> Result<()> {
        let torture = self.workspace.tree.root.join("gcc/testsuite/gcc.c-torture/execute");
        fs::write(self.folder.join("tiny.c"), TINY)?;
        let headers = ["stdio", "stdlib", "string", "math"].map(|name| format!("#include <{name}.h>\n"));
        fs::write(
            self.folder.join("libc.c"),
            headers.concat() + &fs::read_to_string(torture.join("920501-8.c"))?,
        )?;
        let mut stems = vec!["tiny".to_owned(), "libc".to_owned()];
        for name in ["pr53645", "20040709-1"] {
            fs::copy(torture.join(format!("{name}.c")), self.folder.join(format!("{name}.c")))?;
            stems.push(name.into());
        }
        for stem in stems.into_iter().chain([self.generate(100)?, self.generate(400)?]) {
            let (theirs, ours) =
                (least(3, || self.gcc(&stem))?, least(3, || self.insnfuzz(&format!("diff {stem}.c")))?);
            let (wall, cpu) = (ours.wall / theirs.wall, ours.cpu / theirs.cpu);
            println!(
                "{:32}{ours}; GCC {:.3} s; {wall:.1} times its wall, {cpu:.1} its CPU",
                format!("diff {stem}.c"),
                theirs.wall
            );
        }
        Ok(())
    }

    fn growth(&self) -> Result<()> {
        let stems = [self.generate(40)?, self.generate(400)?];
        stems.iter().try_for_each(|stem| least(1, || self.gcc(stem)).map(drop))?;
        let on_files = "recog @.vregs,asm @.final,split @.final,diff @.final,diff @.c,expand @.c,simplify @.c,coverage @.c";
        let on_files = on_files.split(',').map(|words| stems.clone().map(|stem| words.replace('@', &stem)));
        let counted = [
            ("diff", 100_000),
            ("diff --check expand", 10_000),
            ("diff --programs", 50),
            ("coverage", 100_000),
        ]
        .map(|(words, count)| {
            [count, 10 * count]
                .map(|count| format!("{words} --count {count} --seed 1 --out o{count}-{}", words.len()))
        });
        for [small, large] in on_files.chain(counted) {
            let cost = |words: &str| least(1, || self.insnfuzz(words));
            println!(
                "{:40}{}; ten times: {}",
                small.split(" --seed").next().unwrap_or_default(),
                cost(&small)?,
                cost(&large)?
            );
        }
        Ok(())
    }
}
