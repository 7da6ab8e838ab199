//! Findings, for suspects and for programs that fail.

use anyhow::Result;
use insnfuzz_explain::{Failing, Filing, bug_report, dejagnu_test};
use insnfuzz_harness::finding::{Confirmed, Finding, FindingId, FindingKind};
use insnfuzz_harness::session::Session;
use insnfuzz_oracle::simulator::Simulator;

use crate::Semantics;
use crate::confirm::Proof;
use crate::suspect::{Cause, Culprit, Suspect, shown};

const REPRODUCER: &str = "bug.c";
const SCRIPT: &str = "run.sh";

/// Where findings go.
pub trait Ledger {
    /// Whether there is such a finding already, which one that is confirmed like this could not better.
    fn is_known(&self, id: &FindingId, reachable: Confirmed) -> Result<bool>;
    fn save(&self, finding: Finding) -> Result<()>;
    /// False once there is no time for more.
    fn may_shrink(&self) -> bool;
}

/// What is known of a failure before its program is confirmed.
pub struct Account {
    pub cause: Cause,
    pub title: String,
    /// The likeliest first.
    pub culprits: Vec<Culprit>,
    pub analysis: String,
}

impl Account {
    pub fn of_suspect(session: &Session, cause: &Cause, suspect: &Suspect) -> Account {
        let culprits = suspect.culprit.iter().cloned().collect();
        Account {
            cause: cause.clone(),
            title: suspect.title.clone(),
            culprits,
            analysis: suspect.text(&session.engine),
        }
    }

    fn finding(&self, session: &Session, kind: FindingKind, flags: &[String]) -> Finding {
        let mut finding = Finding::new(
            self.cause.id(&session.compiler),
            kind,
            self.title.clone(),
            &session.compiler,
            flags,
        );
        finding.add_blame(self.culprits.iter().map(|culprit| culprit.name.clone()));
        finding.locations =
            self.culprits.iter().take(finding.blame.len()).map(|culprit| culprit.location.clone()).collect();
        finding
    }

    pub fn confirmed(&self, session: &Session, simulator: &Simulator, text: &str, proof: &Proof) -> Finding {
        let mut finding = self.finding(session, FindingKind::WrongCode, &proof.flags);
        let controls = [
            (proof.passes_unoptimized, "at -O0"),
            (proof.passes_on_host, "on the host under the undefined-behaviour sanitizer"),
        ];
        let controls: Vec<&str> =
            controls.into_iter().filter_map(|(passes, control)| passes.then_some(control)).collect();
        let log = format!(
            "On {} it ends with {}. It exits with 0 {}.",
            simulator.name(),
            proof.ending,
            controls.join(", and ")
        );
        finding.report = format!(
            "{}\n\n{}\n{REPRODUCER} shows it with `{}`.\n{log}\n",
            self.title,
            self.analysis,
            proof.flags.join(" ")
        );
        let filing = Filing {
            title: self.title.clone(),
            stage: Failing::Program,
            back_end: !self.culprits.is_empty(),
            analysis: self.analysis.clone(),
        };
        finding.files = vec![
            (SCRIPT.into(), simulator.script(&proof.flags, REPRODUCER)),
            ("dejagnu-test.c".into(), dejagnu_test(&filing, &proof.flags, text)),
            (
                "bug-report.txt".into(),
                bug_report(&filing, &session.compiler, &proof.flags, REPRODUCER, text, &log),
            ),
        ];
        finding.files.extend(simulator.runtime());
        (finding.confirmed, finding.command) = (Confirmed::C, vec!["sh".into(), SCRIPT.into()]);
        (finding.reproducer, finding.reproducer_text) = (REPRODUCER.into(), text.into());
        finding
    }
}

impl Semantics {
    /// Saves each suspect as a finding that is not confirmed.
    pub fn report_suspects(&self, session: &Session, ledger: &dyn Ledger) -> Result<()> {
        for (cause, suspect) in self.own_suspects() {
            if ledger.is_known(&cause.id(&session.compiler), Confirmed::None)? {
                continue;
            }
            let account = Account::of_suspect(session, cause, suspect);
            let mut finding = account.finding(session, suspect.kind, &session.flags);
            let caveat = match session.has_chosen_tree {
                true => "This is the engine's evaluation of the tree. No compiler has shown it.",
                false => "No C has shown this, so GCC may never make such RTL.",
            };
            finding.report = format!("{}\n{caveat}\n\n{}", account.title, account.analysis);
            (finding.reproducer, finding.reproducer_text) =
                ("meant.rtl".into(), shown(&session.engine, suspect.meant.iter().copied()));
            ledger.save(finding)?;
        }
        Ok(())
    }
}
