//! Which of a port's patterns are checked by their meaning.

use anyhow::Result;
use insnfuzz_harness::campaign::Campaign;
use insnfuzz_harness::generate::{Effort, Generator, Stream};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_md::{Description, Expr};
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_rtl::{Code, Icode};

use crate::{Semantics, Subject};

/// The search ends after this many sweeps in a row that check nothing new.
const PATIENCE: usize = 40;
/// A sweep repeats its patterns to fill a process.
const SMALLEST_SWEEP: usize = 1024;

/// What a pattern's template is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    /// It computes integers, floats or the way of a branch.
    Scalar,
    Vector,
    /// It has an unspec.
    Opaque,
    /// It calls, returns, jumps to a register, or sets nothing.
    Control,
}

impl Sort {
    pub fn of(md: &Description, icode: Icode) -> Sort {
        let (mut codes, mut has_vector, mut has_computed_jump) = (Vec::new(), false, false);
        md.pool.walk(md.pattern(icode).body, &mut |expr| {
            has_vector |= md.vocabulary().modes.class(expr.mode()).is_vector();
            if let Some(&[insnfuzz_md::Field::Expr(place), insnfuzz_md::Field::Expr(source)]) =
                expr.fields_of(Code::SET)
            {
                has_computed_jump |= md.pool[place].fields_of(Code::PC).is_some()
                    && !matches!(md.pool[source], Expr::Rtx { .. });
            }
            if let Expr::Rtx { code, .. } = *expr {
                codes.push(code);
            }
        });
        let has = |wanted: &[Code]| codes.iter().any(|code| wanted.contains(code));
        match () {
            _ if has(&[Code::UNSPEC, Code::UNSPEC_VOLATILE]) => Sort::Opaque,
            _ if has_computed_jump
                || !has(&[Code::SET])
                || has(&[Code::CALL, Code::RETURN, Code::SIMPLE_RETURN]) =>
            {
                Sort::Control
            }
            _ if has_vector => Sort::Vector,
            _ => Sort::Scalar,
        }
    }

    pub fn name(self) -> &'static str {
        ["scalar", "vector", "unspec", "control"][self as usize]
    }
}

pub struct Reached {
    pub pattern: String,
    pub source: String,
    pub sort: Sort,
    pub is_checked: bool,
    /// The machine has no instruction for it.
    pub is_refused: bool,
}

/// Each enabled pattern, after a search until nothing new is checked or the campaign ends. Also names the machine.
pub fn of_generated(
    setup: &Setup,
    campaign: &Campaign,
    simulator: impl FnOnce(&Workspace) -> Result<Simulator>,
) -> Result<(Vec<Reached>, String)> {
    let workspace = Workspace::open(setup)?;
    let (session, simulator) = (&mut workspace.session(&setup.flags)?, simulator(&workspace)?);
    let (name, generator) = (simulator.name(), &mut Generator::new(&mut session.engine, Effort::Gradual));
    let mut semantics = Semantics::new(session, Some(simulator), Stream::new(campaign.seed))?;
    let subject = &mut Subject { session, generator };
    semantics.find_setters(subject)?;
    let (mut open, mut idle) = (semantics.targets(subject, |_| true).concat(), 0);
    let mut allowed = campaign.plan.count.map_or(usize::MAX, |count| count as usize);
    // Insns that read the condition register need those that set it, and a split need not have an insn of its own.
    while !open.is_empty() && idle < PATIENCE && allowed > 0 && !campaign.is_over() {
        let before = open.len();
        let sweep: Vec<_> =
            open.iter().copied().cycle().take(before.max(SMALLEST_SWEEP).min(allowed)).collect();
        allowed -= sweep.len();
        semantics.check_targets(subject, &sweep)?;
        semantics.check_insns(subject, SMALLEST_SWEEP / 4, |_| true)?;
        semantics.check_sequences(subject, SMALLEST_SWEEP)?;
        open.retain(|&(index, _)| semantics.is_open(subject.generator.enabled()[index]));
        idle = if open.len() == before { idle + 1 } else { 0 };
    }
    let port = &subject.session.engine.port;
    let reached = |&icode: &Icode| Reached {
        pattern: port.md.pattern_name(icode).into(),
        source: port.place(port.md.pattern(icode).span),
        sort: Sort::of(&port.md, icode),
        is_checked: semantics.checked.contains(&icode),
        is_refused: semantics.refused.contains(&icode),
    };
    Ok((subject.generator.enabled().iter().map(reached).collect(), name))
}
