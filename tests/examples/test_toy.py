"""The toy JIT computes right answers, and says where and why a program is wrong."""
import random
import re
import signal

import pytest

from support import BUILD, run

TOY = BUILD / "examples/toy"


@pytest.fixture
def toy(tmp_path):
    """Runs texts as the files a.toy, b.toy and so on."""
    def run_texts(*texts, status=0, under=()):
        names = [f"{letter}.toy" for letter, _ in zip("abc", texts)]
        for name, text in zip(names, texts):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return run(*under, TOY, *names, status=status, cwd=tmp_path)
    return run_texts


def numbers(output):
    return [int(line) for line in output.splitlines()]


@pytest.mark.parametrize("body, expected", [
    ("print(1 + 2 * 3 - 4); print(10 - 3 - 2); print(100 / 10 / 5);", [3, 5, 2]),
    ("print(-7 / 2); print(-7 % 2); print(--3); print(!5); print(!0);", [-3, -1, 3, 0, 1]),
    ("print(0xff); print(010); print(2147483648);", [255, 10, 2**31]),
    ("print(9223372036854775807 + 1);", [-2**63]),
    ("print(1 < 2 == 1); print(1 || 0 && 0); print(2 && 3);", [1, 1, 1]),
    ("print(0 && peek(0)); print(7 || peek(0));", [0, 1]),
    ("let x = 1; if x { let x = x + 1; x = x * 5; print(x); } print(x);", [10, 1]),
    ("let i = 0; while i < 3 { let j = i * i; print(j); i = i + 1; }", [0, 1, 4]),
    ("let i = 0; while i < 3 { if i == 0 { print(10); } else if i == 1 { print(11); }"
     " else { print(12); } i = i + 1; }", [10, 11, 12]),
    ("print(print(1) + print(2)); return; print(4);", [1, 2, 3]),
    ("let iffy = 1; let fn_2 = 2; print(iffy + fn_2); // print(9);\n", [3]),
])
def test_statements_and_operators(toy, body, expected):
    assert numbers(toy(f"fn main() {{ {body} }}")) == expected


def test_calls_go_forward_back_and_between_files(toy):
    first = """
        fn main() { print(even(101)); print(digits(1, 2, 3, digits(0, 0, 0, 0, 0, 4), 5, 6));
                    print(factorial(20)); print(nothing()); }
        fn even(n) { if n == 0 { return 1; } return odd(n - 1); }
        fn factorial(n) { if n < 2 { return 1; } return n * factorial(n - 1); }"""
    second = """
        fn odd(n) { if n == 0 { return 0; } return even(n - 1); }
        fn digits(a, b, c, d, e, f) { return ((((a*10 + b)*10 + c)*10 + d)*10 + e)*10 + f; }
        fn nothing() { 5; }"""
    assert numbers(toy(first, second, "")) == [0, 123456, 2432902008176640000, 0]


def random_expression(generator, depth):
    """Returns an expression, and its value by Python's arithmetic."""
    if depth == 0:
        value = generator.choice([0, 1, 2, -3, 1000, -2**31, 2**31, 2**63 - 1])
        return str(value), value
    left, a = random_expression(generator, generator.randrange(depth))
    right, b = random_expression(generator, depth - 1)
    values = {"+": a + b, "-": a - b, "*": a * b, "<": a < b, "<=": a <= b, ">": a > b,
              ">=": a >= b, "==": a == b, "!=": a != b, "&&": bool(a and b), "||": bool(a or b)}
    if b not in (0, -1):
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        values.update({"/": quotient, "%": a - quotient * b})
    sign = generator.choice(list(values))
    return f"({left} {sign} same({right}))", (values[sign] + 2**63) % 2**64 - 2**63


def test_random_expressions_agree_with_python(toy):
    generator = random.Random(1)
    cases = [random_expression(generator, 1 + index % 5) for index in range(1000)]
    body = "".join(f"print({text});\n" for text, _ in cases)
    output = toy(f"fn same(x) {{ return x; }} fn main() {{ {body} }}")
    assert numbers(output) == [value for _, value in cases]


@pytest.mark.parametrize("crash, number", [("peek(8)", signal.SIGSEGV), ("1 / 0", signal.SIGFPE)])
def test_a_crash_keeps_earlier_output(toy, crash, number):
    assert toy(f"fn main() {{ print(1); {crash}; }}", status=-number) == "1\n"


@pytest.mark.parametrize("text, message", [
    ("fn main() {\n  print(1)\n\n  x;\n}", "2:11: expected ';', but found 'x'"),
    ("fn main() {\n  1;\n", "2:5: expected '}', but found the end of the file"),
    ("fn main() {\nfn f() {}", "2:1: expected '}', but found 'fn'"),
    ("let x = 1;", "1:1: expected 'fn', but found 'let'"),
    ("fn main() { let 1 = 2; }", "1:17: expected a name, but found a number"),
    ("fn main() { 1 + ; }", "1:17: expected an expression, but found ';'"),
    ("fn main() { print(1 2); }", "1:21: expected ',' or ')', but found a number"),
    ("fn main() { x = 1; }", "1:13: there is no variable 'x' here"),
    ("fn main() { if 1 { let x = 1; } x; }", "1:33: there is no variable 'x' here"),
    ("fn f(x) {}\nfn main() { x; }", "2:13: there is no variable 'x' here"),
    ("fn main() { print(1); f(); }", "1:23: there is no function 'f'"),
    ("fn main() { f(1, 2); } fn f(x) {}", "1:13: 'f' takes 1 argument, not 2"),
    ("fn main() { peek(); }", "1:13: 'peek' takes 1 argument, not 0"),
    ("fn main() { f(1,2,3,4,5,6,7); }", "1:27: a call has at most 6 arguments"),
    ("fn f(a,b,c,d,e,f,g) {}", "1:18: a function has at most 6 parameters"),
    ("fn f(a, a) {}", "1:9: there is already a parameter 'a'"),
    ("fn f() {}\nfn f() {}", "2:4: 'f' is already defined at a.toy:1:4"),
    ("fn print(x) {}", "1:4: 'print' is built in"),
    ("fn main(x) {}", "1:4: 'main' takes no parameters"),
    ("fn main() { 12ab; }", "1:13: '12ab' is not a number"),
    ("fn main() { 9223372036854775808; }",
     "1:13: 9223372036854775808 does not fit in a signed 64-bit integer"),
    ("fn main() { $; }", "1:13: unexpected character '$'"),
    ("fn " + "x" * 256, "1:4: a name or number has at most 255 characters"),
    ("fn main() {}\0", "1:13: unexpected byte 0x00"),
    ("fn main() {}".encode("utf-16"), "1:1: unexpected byte 0xff: a program is UTF-8 text"),
])
def test_errors_give_the_place_and_the_cause(toy, text, message):
    output = toy(text, status=2)
    assert output.startswith(f"a.toy:{message}") and output.count("\n") == 1, output


def test_errors_that_have_no_place(toy, tmp_path):
    assert "no file defines the function 'main'" in toy("", status=2)
    assert "absent.toy: No such file" in run(TOY, tmp_path / "absent.toy", status=2)
    assert "Is a directory" in run(TOY, tmp_path, status=2)
    assert "name a source file" in run(TOY, status=2)
    assert "--fast" in run(TOY, "--fast", status=2)


@pytest.mark.parametrize("opening", ["(", "-", "!", "print(", "1 + (", "if 1 {", "while 1 {",
                                     "if 0 {} else {"])
def test_deep_nesting_is_refused(toy, opening):
    output = toy("fn main() {" + opening * 100_000, status=2)
    assert re.fullmatch(r"a\.toy:1:\d+: this is nested more than 200 deep\n", output)


def test_long_chains_are_not_nesting(toy):
    chain = " else ".join(f"if x == {index} {{ print({-index}); }}" for index in range(5000))
    assert numbers(toy(f"fn main() {{ let x = 0 {'+ 1' * 4321}; {chain} }}")) == [-4321]


@pytest.mark.parametrize("save", [
    lambda text: text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "\ufeff" + text,
    lambda text: text.replace(" ", "\t"),
    lambda text: text.rstrip("\n"),
], ids=["clean", "crlf", "cr", "bom", "tabs", "no-final-newline"])
def test_how_a_file_was_saved_changes_nothing(toy, save):
    text = "fn main() { // caf\u00e9\n\n print(6 * 7);\n} // the end\n"
    assert toy(save(text)) == "42\n"
    assert toy(save(text.replace("7", "x")), status=2).startswith("a.toy:3:12: ")
    assert toy(save(text.replace("main", "9")), status=2).startswith("a.toy:1:4: ")


def test_the_example_in_the_help_runs(toy):
    example = re.search(r"The language:\n(.*?)\n\n", run(TOY, "--help"), re.S)[1]
    assert toy(example) == "6\n"


def many_functions(count):
    """A program with that many functions, and as many calls and variables in `main`."""
    calls = "".join(f"let v{index + 1} = f{index}(v{index}) + v0;\n" for index in range(count))
    return (f"fn main() {{ let v0 = 0;\n{calls} print(v{count}); }}\n"
            + "".join(f"fn f{index}(x) {{ return x + 1; }}\n" for index in range(count)))


def test_a_hundred_thousand_functions(toy):
    assert toy(many_functions(100_000)) == "100000\n"


def test_compiling_is_linear(toy):
    callgrind = ("valgrind", "--tool=callgrind", "--callgrind-out-file=counts",
                 "--collect-atstart=no", "--toggle-collect=compile_source",
                 "--toggle-collect=program_link")
    small, large = (int(re.search(r"Collected : (\d+)", toy(many_functions(count),
                                                            under=callgrind))[1])
                    for count in (500, 5000))
    assert 5 * small < large < 12 * small
