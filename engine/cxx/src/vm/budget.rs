//! When compiling is worth it. All is counted in the steps that evaluation could take in the same time, which
//! is some 5 ns each. Compiling is paid for by the work done so far, so it never takes much longer than that.

/// The work that comes before any compiling, so that a short command does none.
const WORK_TO_START: u64 = 4_000_000;

/// Once compiling has been less than this share of a long run, code that runs less often is compiled too.
const SMALL_SHARE: u64 = 4;
const LONG_RUN: u64 = 40_000_000;

/// How much sooner things are compiled then, and how often the wait for a recompilation doubles.
const HASTE: u32 = 8;
const DOUBLINGS: u32 = 12;
const DOUBLINGS_IN_HASTE: u32 = 2;

#[derive(Default)]
pub struct Budget {
    work: u64,
    spent: u64,
    is_eager: bool,
}

impl Budget {
    /// Counts work that compiling could save.
    #[inline]
    pub fn earn(&mut self, steps: u64) {
        self.work += steps;
    }

    pub fn spend(&mut self, steps: u64) {
        self.spent += steps;
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// Takes each function through its tiers at once, whatever that costs, so that a short test reaches them all.
    pub fn compile_eagerly(&mut self) {
        self.is_eager = true;
    }

    pub fn is_eager(&self) -> bool {
        self.is_eager
    }

    /// Whether to compile something that has been needed `count` times, where `usual` are enough the first
    /// time, and that has had so many `versions` already.
    #[inline]
    pub fn is_due(&self, count: u32, usual: u32, versions: u32) -> bool {
        if self.is_eager {
            return count >= 2 << versions.min(DOUBLINGS);
        }
        let has_plenty = self.work > LONG_RUN + SMALL_SHARE * self.spent;
        let enough = if has_plenty {
            (usual / HASTE) << versions.min(DOUBLINGS_IN_HASTE)
        } else {
            usual << versions.min(DOUBLINGS)
        };
        count >= enough && self.work > WORK_TO_START + self.spent
    }
}
