"""Rust's panics, for any rustc."""
from support import run
from tools.crash.causes import crash, message

SOURCE = """\
extern "C" fn from_c() { panic!("across C") }
struct Bomb(usize);
impl Drop for Bomb { fn drop(&mut self) {
    if self.0 == 4 { panic!("in a drop") } else { panic!("in a drop {}", self.0) }
} }
#[inline(never)]
fn recurse(depth: usize) -> usize {
    let room = [depth; 40];
    let read = |at: usize| unsafe { std::ptr::read_volatile(&room[at]) };
    read(3) + recurse(depth + 1) * read(4)
}
fn main() {
    let way = std::env::args().nth(1).unwrap();
    let count = way.len();
    if cfg!(panic = "unwind") { let _ = std::panic::catch_unwind(|| panic!("older {}", count)); }
    match way.as_str() {
        "literal" => panic!("no price"),
        "formatted" => panic!("no price for sku-{} ü", count),
        "index" => { println!("{}", vec![1][count]) }
        "unwrap" => { way.parse::<u8>().unwrap(); }
        "thread" => { std::thread::spawn(move || panic!("in thread {}", count)).join().ok(); }
        "any" => std::panic::panic_any((count, count)),
        "hook" => { std::panic::set_hook(Box::new(|_| {})); panic!("quiet {}", count) }
        "exit-hook" => {
            std::panic::set_hook(Box::new(|_| std::process::abort())); panic!("hook {}", count)
        }
        "drop" | "drop-formatted" => { let _bomb = Bomb(count); panic!("first") }
        "c" => from_c(),
        "recurse" => println!("{}", recurse(0)),
        _ => std::process::abort(),
    }
}
"""
# For each way: the text, and what stands at the location.
ABORTING = {
    "literal": ("no price", 'panic!("no price")'),
    "formatted": ("no price for sku-9 ü", 'panic!("no price for'),
    "index": ("index out of bounds: the len is 1 but the index is 5", None),
    "unwrap": ("called `Result::unwrap()` on an `Err` value: "
               "ParseIntError { kind: InvalidDigit }", "unwrap()"),
    "thread": ("in thread 6", 'panic!("in thread'),
    "any": (None, "std::panic::panic_any"),
    "hook": ("quiet 4", 'panic!("quiet'),
    "exit-hook": ("hook 9", 'panic!("hook')}


def build(rustc, flags, directory):
    (directory / "a.rs").write_text(SOURCE)
    run(rustc, "-Awarnings", "-Clinker=gcc", *flags.split(), "a.rs", cwd=directory)
    return directory / "a"


def check(program, way, directory):
    text, code = ABORTING[way]
    kind, found, file, line, column = message(crash([program, way], directory), "kind", "text",
                                              "file", "line", "column")
    assert (kind, found, file) == ("panic", text, "a.rs"), (way, kind, found, file)
    assert not code or SOURCE.splitlines()[line - 1][column - 1:].startswith(code)


def check_aborting_builds(rustc, flags, directory):
    program = build(rustc, f"-Cpanic=abort {flags}", directory)
    for way in ABORTING:
        check(program, way, directory)


def check_unwinding_build(rustc, directory):
    """Each way begins with a panic that is caught. Returns the program."""
    program = build(rustc, "-O --edition=2021", directory)
    check(program, "exit-hook", directory)
    assert not crash([program, "abort"], directory)["message"]
    found = crash([program, "recurse"], directory)
    assert found["stack_overflow"] and not found["message"]
    return program
