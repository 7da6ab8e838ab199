use std::io::Read;
use std::time::Duration;

use insnfuzz_oracle::process::{Command, Ending, Limits};

fn shell(script: &str) -> Command {
    Command::new("sh").args(["-c", script])
}

#[test]
fn arguments_and_endings_pass_through() {
    let odd = "a b; $(c) 'd' \"e\" *";
    assert_eq!(Command::new("printf").args(["%s", odd]).read().unwrap(), odd);
    assert_eq!(shell("exit 3").output().unwrap().ending, Ending::Exit(3));
    assert_eq!(shell("kill -SEGV $$").output().unwrap().ending, Ending::Signal(11));
    assert!(Command::new("no-such-program").read().unwrap_err().to_string().contains("no such program"));
}

#[test]
fn time_and_memory_are_capped() {
    let limits = Limits { time: Duration::from_millis(50), memory_bytes: 64 << 20 };
    assert_eq!(shell("sleep 1000").limits(limits).output().unwrap().ending, Ending::TimedOut);
    let limits = Limits { memory_bytes: 64 << 20, ..Limits::COMPILE };
    assert_eq!(shell("ulimit -v").limits(limits).read().unwrap(), "65536\n");
}

#[test]
fn grandchildren_end_with_the_child() {
    let (mut output, input) = std::io::pipe().unwrap();
    let child = shell("sleep 1000 & echo; wait").spawn(input.into()).unwrap();
    output.read_exact(&mut [0]).unwrap();
    drop(child);
    // The pipe closes only when `sleep`, which holds it too, is gone.
    assert_eq!(output.read(&mut [0]).unwrap(), 0);
}
