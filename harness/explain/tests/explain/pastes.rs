//! The ways in which a log reaches a triager.

fn each_line(log: &str, change: impl Fn(usize, &str) -> String) -> String {
    log.lines().enumerate().map(|(number, line)| change(number, line) + "\n").collect()
}

fn by_mail(log: &str, width: usize) -> String {
    each_line(log, |_, line| {
        let mut lines = vec![String::new()];
        for word in line.split_inclusive(' ') {
            if lines.last().is_some_and(|last| last.chars().count() + word.trim_end().chars().count() > width)
            {
                lines.push(String::new());
            }
            lines.last_mut().unwrap().push_str(word);
        }
        lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
    })
}

fn by_terminal(log: &str, width: usize, joint: &str) -> String {
    each_line(log, |_, line| {
        line.chars().collect::<Vec<_>>().chunks(width).map(String::from_iter).collect::<Vec<_>>().join(joint)
    })
}

fn translated(log: &str, words: [&str; 6]) -> String {
    let [error, internal, unrecognizable, place, pass, assembler] = words;
    let place = regex::Regex::new(r"in (\w+), at (\S+)").unwrap().replace(log, place);
    place
        .replace("internal compiler error: ", internal)
        .replace("error: unrecognizable insn:", &format!("{error}{unrecognizable}"))
        .replace("during RTL pass: ", pass)
        .replace("Error: ", assembler)
}

pub fn all(log: &str) -> Vec<(String, String)> {
    let quoted = each_line(log, |_, line| format!("> {line}"));
    let stamped = each_line(log, |number, line| {
        format!("2024-03-01T10:{:02}:{:02}.{}Z {line}", number / 7, number * 13 % 60, number * 977)
    });
    let noise = [
        "  CC      lib/other.o",
        "[ 42%] Building C object a.c.o",
        "make[2]: Entering directory '/b'",
        "gcc -O2 -c z.c -o z.o",
        "z.c:3:7: warning: unused variable 'x' [-Wunused-variable]",
        "Compiling widgets (3 of 7)",
    ];
    let mut pastes: Vec<(String, String)> = [
        ("no indentation", each_line(log, |_, line| line.trim_start().into())),
        ("one line", log.split_whitespace().collect::<Vec<_>>().join(" ")),
        ("CRLF and BOM", format!("\u{feff}{}", log.replace('\n', "\r\n"))),
        ("an editor's backslash", by_terminal(log, 59, "\\\n")),
        ("a backslash on each line", log.replace('\n', " \\\n")),
        ("quoted twice", each_line(log, |_, line| format!(">> {line}").trim_end().into())),
        ("wrapped, then quoted", each_line(&by_mail(log, 72), |_, line| format!("> {line}"))),
        ("quoted, then wrapped", by_mail(&quoted, 72)),
        ("stamped, then wrapped", by_terminal(&stamped, 80, "\n")),
        ("four spaces", each_line(log, |_, line| format!("    {line}"))),
        ("uptime", each_line(log, |number, line| format!("[{:5}s] {line}", 97 + number))),
        ("a tag", each_line(log, |_, line| format!("[build:riscv] {line}"))),
        ("a tag among others", each_line(log, |number, line| format!("[core] {line}\n[docs] writing page {number}"))),
        ("a fence", each_line(log, |number, line| format!("{line}{}", ["\n```", "", "", "", "", "\n```text"].get(number).unwrap_or(&"")))),
        ("colour", log.replace("error: ", "\x1b[01;31m\x1b[Kerror: \x1b[m\x1b[K").replace("internal ", "\x1b[01;31m\x1b[Kinternal ")),
        ("curly quotes", log.replace(" '", " ‘").replace('`', "‘").replace('\'', "’")),
        ("German", translated(log, ["Fehler: ", "interner Compiler-Fehler: ", "unerkennbarer Befehl:", "in $1, bei $2", "Im Durchlauf RTL: ", "Fehler: "])),
        ("Chinese", translated(log, ["错误：", "编译器内部错误：", "无法识别的指令：", "在 $1 中，于 $2", "during RTL pass: ", "错误："])),
        ("Japanese", translated(log, ["エラー: ", "コンパイラ内部エラー: ", "認識できない命令:", "$1 内、位置 $2", "during RTL pass: ", "エラー: "])),
        ("parallel jobs", each_line(log, |number, line| format!("{line}\n{}", noise[number % noise.len()]))),
        ("warnings and a link", format!("{}\n{log}lto-wrapper: fatal error: gcc returned 1 exit status\n/usr/bin/ld: error: lto-wrapper failed\n", noise[4])),
        ("quoted", quoted),
        ("stamped", stamped),
    ].map(|(way, paste)| (way.into(), paste)).into();
    pastes.extend((72..=78).map(|width| (format!("mail at {width}"), by_mail(log, width))));
    pastes.extend(
        (40..=100).step_by(3).map(|width| (format!("a terminal of {width}"), by_terminal(log, width, "\n"))),
    );
    pastes
}
