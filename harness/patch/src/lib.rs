//! What a patch to a port touches, and what it breaks. It compares two source trees, and needs no rebuilt compiler.

mod flags;
mod invariants;
mod numbers;
mod touched;

pub use touched::{Change, Touched};

use anyhow::{Context, Result};
use insnfuzz_backend::Engine;
use insnfuzz_explain::Sources;
use insnfuzz_harness::diff::{Round, Steering, Topic};
use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Effort, Generator};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_rtl::{Query, read_insns};
use tempfile::TempDir;

/// A quick look has this many checks under each set of flags for each touched pattern, within the bounds.
const CHECKS_PER_PATTERN: u64 = 100;
const FEWEST_CHECKS: u64 = 4_096;
const MOST_CHECKS: u64 = 65_536;
const BATCH: u64 = 512;

pub struct Patch {
    pub changes: Vec<Change>,
    /// In the patched tree.
    pub touched: Touched,
    touched_in_base: Touched,
    /// Those that the patch's own text points to come first.
    flag_sets: Vec<Vec<String>>,
    base: Setup,
    /// Holds the base, if that is a revision.
    _checkout: Option<TempDir>,
}

impl Patch {
    /// Sets the tree of `setup` against a revision of its Git repository, or else against the compiler's own tree.
    /// `None` if there is no other tree, or if no definition of the port differs.
    pub fn open(setup: &Setup, revision: Option<&str>) -> Result<Option<Patch>> {
        if setup.source.is_none() && revision.is_none() {
            return Ok(None);
        }
        let workspace = Workspace::open(setup)?;
        let compiler = workspace.compiler()?;
        let sets = if setup.flags.is_empty() { flags::usual(compiler) } else { vec![setup.flags.clone()] };
        let mut engine = workspace.engine(&sets[0])?;
        let port_folder = workspace.snapshot(&sets[0])?.port.directory;
        let checkout =
            revision.map(|revision| workspace.tree.at_revision(revision, &port_folder)).transpose()?;
        let root = match (&checkout, compiler.source(None)) {
            (Some(checkout), _) => checkout.path().to_owned(),
            (None, Ok(own)) if own != workspace.tree => own.root,
            _ => return Ok(None),
        };
        let base = Setup { source: Some(root), ignore_rebuild: true, ..setup.clone() };
        let base_engine = Workspace::open(&base).and_then(|base| base.engine(&sets[0]));
        let ports = [base_engine.context("in the tree before the patch")?.port, engine.port.clone()];
        let sources = ports.each_ref().map(|port| Sources::of(port));
        let changes = touched::changes(&sources);
        if changes.is_empty() {
            return Ok(None);
        }
        let [touched_in_base, touched] =
            [0, 1].map(|side| Touched::by(&changes, &ports[side], &sources, side));
        let flag_sets = match setup.flags[..] {
            [] => flags::for_patch(&workspace, &mut engine, sets, &changes, &touched),
            _ => sets,
        };
        Ok(Some(Patch { changes, touched, touched_in_base, flag_sets, base, _checkout: checkout }))
    }

    /// How many checks go once through the sets of flags, and show most effects.
    pub fn quick_count(&self) -> u64 {
        let each = (self.touched.patterns() as u64 * CHECKS_PER_PATTERN).clamp(FEWEST_CHECKS, MOST_CHECKS);
        each * self.flag_sets.len() as u64
    }

    /// The patched tree cannot make instances of what it no longer has, so the base makes some.
    fn check_insns_of_base(&self, base: &mut Engine, round: &mut Round, mut count: u64) -> Result<()> {
        let mut generator = Generator::new(base, Effort::Gradual);
        generator.aim_at(self.touched_in_base.aim());
        while count > 0 {
            let (Engine { rtl, names, .. }, mut queries) = (&mut round.session.engine, Vec::new());
            let marks = (base.rtl.mark(), rtl.mark());
            for _ in 0..count.min(BATCH) {
                let bytes = round.stream.bytes::<BYTES_PER_INSN>();
                let query = round.options.checks.query(&mut generator, base, &mut Dice::new(&bytes));
                let text = base.rtl.display(query.insn, &base.names).to_string();
                // The patch may have removed the name of an unspec.
                let insn = read_insns(text, rtl, names).ok().and_then(|insns| insns.first().copied());
                queries.extend(insn.map(|insn| Query { insn, ..query }));
            }
            round.checker.check(round.session, &queries, |_, _| ())?;
            base.rtl.release(marks.0);
            round.session.engine.rtl.release(marks.1);
            count = count.saturating_sub(BATCH);
        }
        Ok(())
    }
}

impl Steering for Patch {
    fn flag_sets(&self) -> &[Vec<String>] {
        &self.flag_sets
    }

    fn base(&self) -> &Setup {
        &self.base
    }

    fn begin(&self, base: &Workspace, mut round: Round, most_checks: u64) -> Result<()> {
        let mut base = base.engine(&round.session.flags)?;
        let mut aim = self.touched.aim();
        aim.operands = numbers::contested_operands(
            &aim,
            round.generator.enabled(),
            &mut base,
            &mut round.session.engine,
        );
        round.generator.aim_at(aim);
        if round.options.topics.contains(&Topic::Insns) {
            self.check_insns_of_base(&mut base, &mut round, most_checks.min(FEWEST_CHECKS))?;
        }
        invariants::check(self, &mut base, round.session, round.generator, round.checker, round.stream)
    }
}
