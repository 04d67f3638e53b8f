"""Programs for same-code, with a knob for each change that it must see."""
from dataclasses import dataclass

from support import run

LLD = "-fuse-ld=lld -B/usr/lib/llvm-19/bin"
KNOBS = dict(
    OPERATOR="+", IMMEDIATE="12345", CALLEE="left", IMPORT="getenv", STRING='"hello, world"',
    EMPTY='""', HIDDEN_TAIL='"ab\\0cd"', SHARED_TAIL='"the first end"', CONSTANT="2.5",
    CASE_ONE="1", CASE_TWO="2", ELEMENT="13", POINTEE='"second"', HANDLER="left",
    COUNTER="hits", FIELD="1", PER_THREAD="mine", WORD='"three"', INITIAL="7", ALIASED='"left"')

FIRST = """
#include <stdio.h>
#include <stdlib.h>
#define KEEP __attribute__((noinline))
int left(int), right(int);
int hits, misses, record[4];
__thread int mine, yours;
static int start = INITIAL;
static const int primes[] = {2, 3, 5, 7, 11, ELEMENT, 17, 19};
static const char *const words[] = {"first", POINTEE, "third", "last of all"};
struct ring { const struct ring *next; int (*handler)(int); };
const struct ring ring[2] = {{ring + 1, right}, {ring, HANDLER}};
static KEEP int helper(int x) { return x * 77 + start++; }
KEEP int arithmetic(int x, int y) { return x OPERATOR y; }
KEEP int immediate(int x) { return x ^ IMMEDIATE; }
KEEP int caller(int x) { return CALLEE(x) + helper(x); }
KEEP long importer(const char *x) { return ((long (*)(const char *))IMPORT)(x) + 1; }
KEEP const char *empty(void) { return EMPTY; }
KEEP void greet(void) { puts(STRING); }
KEEP const char *hidden_tail(void) { return HIDDEN_TAIL; }
KEEP const char *shared_tail(void) { return SHARED_TAIL; }
KEEP double scale(double x) { return x * CONSTANT; }
KEEP int prime(int x) { return primes[x & 7]; }
KEEP const char *word(int x) { return words[x & 3]; }
KEEP void count(void) { COUNTER++; }
KEEP int field(void) { return record[FIELD]; }
KEEP int per_thread(void) { return PER_THREAD; }
KEEP const char *spell(int x) {
    switch (x) {
    case 0: return "zero"; case 1: return "one"; case 2: return "two"; case 3: return WORD;
    case 4: return "four"; case 5: return "five"; default: return "many";
    }
}
KEEP int choose(int x, int y) {
    switch (x) {
    case 0: return left(y) + 1;
    case 6: case CASE_ONE: return right(y) * 3;
    case 7: case CASE_TWO: return left(y) - right(y);
    case 3: return left(y + 9) ^ 5;
    case 4: return right(y - 2) << 2;
    case 5: return right(left(y)) + 11;
    default: return 0;
    }
}
"""
SECOND = """
#include <stdio.h>
#include <stdlib.h>
static int start = 100;
static __attribute__((noinline)) int helper(int x) { return x * 99 + start++; }
__attribute__((noinline)) int left(int x) { return helper(x) + 1; }
__attribute__((noinline)) int right(int x) { return helper(x) + 2; }
int either(int) __attribute__((alias(ALIASED)));
const char *ends(int x) { return x ? "first end" : "other end"; }
double halve(double x) { return x * 0.51; }
int main(int argc, char **argv) { return printf("%d %s", left(argc), getenv(argv[0])); }
"""
RUST = """
#[inline(always)] fn black_box<T: Copy>(x: T) -> T { unsafe { std::ptr::read_volatile(&x) } }
trait Shape { fn area(&self) -> f64; }
struct Square(f64);
impl Shape for Square { #[inline(never)] fn area(&self) -> f64 { self.0 * CONSTANT } }
#[inline(never)] fn left(x: i32) -> i32 { black_box(x) + 1 }
#[inline(never)] fn right(x: i32) -> i32 { black_box(x) + 2 }
#[inline(never)] fn arithmetic(x: i32, y: i32) -> i32 { x OPERATOR y }
#[inline(never)] fn immediate(x: i32) -> i32 { x ^ IMMEDIATE }
#[inline(never)] fn caller(x: i32) -> i32 { CALLEE(x) * 3 }
#[inline(never)] fn greet() { black_box(STRING); }
#[inline(never)] fn choose(x: i32, y: i32) -> i32 {
    match x {
        0 => left(y) + 1,
        6 | CASE_ONE => right(y) * 3,
        7 | CASE_TWO => left(y) - right(y),
        3 => left(y + 9) ^ 5,
        4 => right(y - 2) << 2,
        5 => right(left(y)) + 11,
        _ => 0,
    }
}
fn main() {
    let x = black_box(1);
    black_box((arithmetic(x, black_box(2)), immediate(x), caller(x), choose(x, black_box(2))));
    black_box(black_box(&Square(2.0) as &dyn Shape).area());
    greet();
}
"""


def fill(template, knobs):
    for name, value in {**KNOBS, **knobs}.items():
        template = template.replace(name, value)
    return template


@dataclass(frozen=True)
class Kind:
    """A compiler, and what it is asked to make."""
    name: str
    compiler: str
    flags: str = ""
    link: str = ""

    def __str__(self):
        return f"{self.compiler}-{self.name}"

    def build(self, directory, flags="", link="", is_reversed=False, **knobs):
        directory.mkdir(exist_ok=True)
        if self.compiler == "rustc":
            (directory / "main.rs").write_text(fill(RUST, knobs))
            run("/usr/bin/rustc", "-O", "-Ccodegen-units=1", *f"{self.flags} {flags}".split(),
                "main.rs", "-o", "program", cwd=directory)
            return directory / "program"
        (directory / "first.c").write_text(fill(FIRST, knobs))
        (directory / "second.c").write_text(fill(SECOND, knobs))
        run(self.compiler, "-O2", "-w", *f"{self.flags} {flags}".split(), "-c", "first.c",
            "second.c", cwd=directory)
        objects = ["first.o", "second.o"][::-1 if is_reversed else 1]
        run(self.compiler, *objects, *f"{self.link} {link}".split(), "-o", "program", cwd=directory)
        return directory / "program"


C_KINDS = [
    *(Kind(name, compiler, flags, link) for compiler in ("gcc", "clang-19")
      for name, flags, link in (("object", "", "-r"), ("pie", "", ""),
                                ("shared", "-fPIC", "-shared"), ("fixed", "-fno-pie", "-no-pie"))),
    Kind("fixed-object", "gcc", "-fno-pie", "-r"),
    Kind("packed", "gcc", "-fcf-protection", "-Wl,-z,pack-relative-relocs,-z,ibtplt"),
    Kind("no-plt", "gcc", "-fPIC -fno-plt", "-shared -fuse-ld=gold"),
    Kind("lld", "clang-19", "", f"{LLD} -Wl,-O2"),
    Kind("static", "gcc", "", "-static"),
]
RUST_KINDS = [Kind("object", "rustc", "--emit=obj"), Kind("pie", "rustc")]
