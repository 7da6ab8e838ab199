//! Shrinks a failing file and its flags, keeping the cause.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use insnfuzz_harness::session::Workspace;
use insnfuzz_harness::stored;
use insnfuzz_oracle::Stock;
use insnfuzz_oracle::process::Limits;

use crate::case::{Explainer, Reproducer};
use crate::explanation::Explanation;
use crate::{bug_report, dejagnu_test, flags, log};

/// A candidate that compiles for longer is not worth keeping.
const TEST_TIME: Duration = Duration::from_secs(60);

/// Mistakes that C-Vise likes to make, and that would leave a test that newer compilers refuse.
const KEPT_OUT: [&str; 4] =
    ["implicit-int", "implicit-function-declaration", "int-conversion", "incompatible-pointer-types"];

/// The explanation of a reproducer's first failure with this cause, and the log. Flags that GCC refuses give none.
pub fn failure_with(
    explainer: &mut Explainer,
    workspace: &Workspace,
    flags: &[String],
    reproducer: &Reproducer,
    cause: &[String],
) -> Result<Option<(log::Failure, String)>> {
    let log = reproducer.run(workspace.compiler()?, flags)?.stderr;
    let has_cause = |failure: &log::Failure| {
        explainer.identify(failure, flags, Some(reproducer)).is_ok_and(|found| found.cause == cause)
    };
    Ok(log::failures(&log).into_iter().take(4).find(has_cause).map(|failure| (failure, log)))
}

pub struct Plan<'a> {
    pub source: &'a Path,
    pub assembler: Option<PathBuf>,
    pub flags: &'a [String],
    /// What the failure was explained as.
    pub explanation: &'a Explanation,
    pub time: Duration,
    pub jobs: usize,
    /// A command that exits 0 if the file and the flags that are added to it, `FILE -- FLAGS`, fail with the cause.
    pub check: Vec<String>,
}

pub struct Reduced {
    pub flags: Vec<String>,
    /// By name: the reduced source, the DejaGnu test and the report.
    pub files: [(String, String); 3],
    /// C-Vise was stopped before it had finished.
    pub ran_out_of_time: bool,
}

pub fn reduce(workspace: &Workspace, plan: &Plan) -> Result<Reduced> {
    let (compiler, folder, mut explainer) =
        (workspace.compiler()?, tempfile::tempdir()?, Explainer::new(workspace));
    let is_c = matches!(
        plan.source.extension().and_then(|extension| extension.to_str()),
        Some("c" | "i" | "out") | None
    ) && !plan.flags.iter().any(|flag| flag.contains("c++"));
    let extension = if is_c { "c" } else { "C" };
    let (name, cause) = (format!("reduced.{extension}"), &plan.explanation.cause);
    let path = folder.path().join(&name);
    let reproducer = Reproducer::Source { path: path.clone(), assembler: plan.assembler.clone() };
    let text = match plan.source.extension().is_some_and(|extension| extension == "i" || extension == "ii") {
        true => regex!(r#"(?m)^# \d+ ".*\n"#).replace_all(&stored::read_text(plan.source)?, "").into_owned(),
        false => compiler.stock(plan.flags).preprocess(plan.source)?,
    };
    stored::replace(&path, text.as_bytes())?;
    let mut fails = |flags: &[String]| failure_with(&mut explainer, workspace, flags, &reproducer, cause);
    // Flags that name files would not hold in C-Vise's own folders.
    let mut flags: Vec<String> = plan
        .flags
        .iter()
        .filter(|flag| log::shapes_code(flag) || flag.starts_with("-std=") || flag.starts_with("-g"))
        .cloned()
        .collect();
    let (failure, _) = fails(&flags)?
        .context("the failure goes away once the file is preprocessed, so it cannot be reduced")?;
    flags = flags::shrink(&flags, |fewer| Ok(fails(fewer)?.is_some()))?;

    let quote = |words: &[String]| shlex::try_join(words.iter().map(String::as_str));
    let driver: Vec<String> = [compiler.driver.as_os_str()]
        .into_iter()
        .chain(compiler.driver_args.iter().map(|word| &**word))
        .map(|word| word.to_string_lossy().into())
        .collect();
    let strict: Vec<String> = KEPT_OUT
        .iter()
        .filter(|_| is_c)
        .map(|warning| format!("-Werror={warning}"))
        .chain(["-fsyntax-only".into()])
        .collect();
    let strict_flags = [&flags[..], &strict].concat();
    let stock =
        Stock { limits: Limits { time: TEST_TIME, ..Limits::COMPILE }, ..compiler.stock(&strict_flags) };
    let validity = if stock.compile(&path)?.succeeded() { &strict[..] } else { &strict[strict.len() - 1..] };
    // The compiler alone rules out most candidates, at a fraction of the cost of a diagnosis.
    let sign = match &failure.raised_in {
        Some(frame) => frame.function.clone(),
        None => failure.message.split(['`', ' ']).next().unwrap_or_default().to_owned(),
    };
    let compile = format!("{} {}", quote(&driver)?, quote(&flags)?);
    let sign = if plan.assembler.is_some() {
        String::new()
    } else {
        format!("{compile} -c {name} -o /dev/null 2>&1 | grep -qF -e {} &&\n", quote(&[sign])?)
    };
    let script = format!(
        "#!/bin/sh\nexport LC_ALL=C\n{compile} {} {name} &&\n{sign}{} {name} -- {}\n",
        quote(validity)?,
        quote(&plan.check)?,
        quote(&flags)?
    );
    let ran_out_of_time = !insnfuzz_oracle::cvise::reduce(&path, &script, plan.jobs, plan.time, TEST_TIME)?;

    flags = flags::shrink(&flags, |fewer| Ok(fails(fewer)?.is_some()))?;
    let (failure, log) =
        fails(&flags)?.context("what C-Vise left no longer fails; is the failure intermittent?")?;
    let (source, explanation) =
        (stored::read_text(&path)?, explainer.explain(&failure, &flags, Some(&reproducer))?);
    let log = log.replace(&*path.to_string_lossy(), &name);
    let files = [
        (format!("test.{extension}"), dejagnu_test(&explanation.filing(), &flags, &source)),
        ("report.txt".into(), bug_report(&explanation.filing(), compiler, &flags, &name, &source, &log)),
    ];
    let [test, report] = files;
    Ok(Reduced { flags, files: [(name, source), test, report], ran_out_of_time })
}
