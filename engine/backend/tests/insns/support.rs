//! An engine beside the real compiler.

use std::fmt::Write;

use insnfuzz_backend::{Engine, Port};
use insnfuzz_oracle::{Cache, Compiler, InsnData, Oracle, Server};
use insnfuzz_rtl::{Answer, Assembly, CrashKind, Outcome, Phase, Query, Rtx, Stage, read_insns};

pub struct Pair {
    pub engine: Engine,
    pub server: Server,
    real_patterns: Vec<InsnData>,
}

impl Pair {
    pub fn new(toolchain: &str, flags: &str) -> Self {
        let flags: Vec<String> = flags.split_whitespace().map(str::to_owned).collect();
        let compiler = Compiler::open(&Cache::of_user().unwrap(), toolchain).unwrap();
        let (tree, mut snapshot) = (compiler.source(None).unwrap(), compiler.snapshot(&flags).unwrap());
        tree.complete(&mut snapshot).unwrap();
        let engine = Engine::new(Port::open(&tree.root, &snapshot).unwrap(), &snapshot).unwrap();
        let server = Server::start(&compiler, &flags).unwrap();
        Self { engine, server, real_patterns: compiler.insn_data().unwrap() }
    }

    pub fn insn(&mut self, text: &str) -> Rtx {
        read_insns(text, &mut self.engine.rtl, &self.engine.names).unwrap()[0]
    }

    /// A line for each insn with the engine's answer. The plain matcher must give the same, and so must
    /// the real compiler unless the engine finds an invalid access.
    pub fn answers(&mut self, phase: Phase, insns: &[&str]) -> String {
        let stage = if phase == Phase::AfterReload { Stage::Output } else { Stage::Constrain };
        let mut lines = String::new();
        for text in insns {
            let query = Query { insn: self.insn(text), phase, stage };
            let answer = self.engine.answer(&query);
            assert_eq!(answer.outcome, self.engine.answer_plainly(&query).outcome, "{text}");
            let ours = summary(&answer, answer.icode().map(|icode| self.engine.port.md.pattern_name(icode)));
            if !matches!(&answer.outcome, Outcome::Crash(crash) if crash.kind == CrashKind::InvalidAccess) {
                let real = self.server.answer(&self.engine.rtl, &[query]).unwrap().remove(0);
                let name = real.icode().map(|icode| &*self.real_patterns[icode.index()].name);
                assert_eq!(ours, summary(&real, name), "{text}");
            }
            lines += &(ours + "\n");
        }
        lines
    }
}

fn summary(answer: &Answer, pattern: Option<&str>) -> String {
    let mut line = pattern.unwrap_or("no match").to_owned();
    let matched = match &answer.outcome {
        Outcome::Done(None) => return line,
        Outcome::Done(Some(matched)) => matched,
        Outcome::Crash(crash) if crash.kind == CrashKind::InvalidAccess => {
            return format!("{line}: {} at {}", crash.message, crash.place);
        }
        Outcome::Crash(crash) => return format!("{}: {:?}", pattern.unwrap_or("recog"), crash.kind),
        Outcome::Unsupported(missing) => panic!("{missing:?}"),
    };
    _ = match matched.constrained.map(|constrained| constrained.alternative) {
        None => write!(line, ", clobbers to add: {}", matched.clobbers_to_add),
        Some(None) => write!(line, ", no alternative"),
        Some(Some(alternative)) => write!(line, "/{alternative}"),
    };
    if let Some(output) = &matched.output {
        let text = if let Assembly::Text(text) = &output.text { text.trim() } else { "#" };
        _ = write!(line, " l={} {}", output.length.unwrap(), text.replace("\n\t", "; ").replace('\t', " "));
    }
    line
}
