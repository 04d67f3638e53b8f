"""The interface as lines of text. A release's lines must all be there in every later one."""
import json
import re

from support import JITLAMP, ROOT, run

LIBRARIES = ["libjitlamp", "libjitlamp-derive", "libjitlamp-tools"]
VERSION_MACROS = {"JITLAMP_VERSION", "JITLAMP_VERSION_NUMBER"}


def declarations(compile_headers):
    tree = json.loads(compile_headers("-fsyntax-only", "-Xclang", "-ast-dump=json"))
    for node in tree["inner"]:
        for each in node.get("inner", []) if node["kind"] == "EnumDecl" else [node]:
            if re.match("(?i)jitlamp_[a-z]", each.get("name", "")):
                yield each


def c_interface(directory, include=ROOT / "include"):
    """Names matter here, and macros and constants, which are nothing to abidiff."""
    headers = "#include <stdio.h>\n" + "".join(
        f"#include <jitlamp/{path.name}>\n" for path in sorted(include.glob("jitlamp/*.h"))
        if not path.name.startswith("trace_"))

    def compile_headers(*options, more=""):
        return run("clang-19", "-xc", "-I", include, *options, "-", input=headers + more)

    lines, numbers = [], {}
    for node in declarations(compile_headers):
        name = node["name"]
        fields = [each for each in node.get("inner", []) if each["kind"] == "FieldDecl"]
        lines += [f"{name} field {index}: {field['type']['qualType']} {field['name']}"
                  for index, field in enumerate(fields)]
        if fields and fields[0]["name"] == "size":
            # A new field has to begin at the old size, or else the size would not tell of it.
            starts = [f"offsetof({name}, {field['name']})" for field in fields]
            numbers.update({f"{name} after {count} fields": start
                            for count, start in enumerate([*starts, f"sizeof({name})"]) if count})
        elif fields:
            numbers[f"sizeof({name})"] = f"sizeof({name})"
        if node["kind"] == "EnumConstantDecl":
            numbers[name] = name
        elif "type" in node:
            lines.append(f"{name}: {node['type']['qualType']}")
    for name, parameters, value in re.findall(r"(?m)^#define (JITLAMP_[A-Z]\w*)(\(.*?\))? (.*)",
                                              compile_headers("-E", "-dM")):
        if parameters:
            lines.append(f"{name}{parameters}")
        elif re.match(r"\(?\d", value) and name not in VERSION_MACROS:
            numbers[name] = name
    prints = "".join(f'printf("{label} = %lld\\n", (long long){expression});'
                     for label, expression in numbers.items())
    compile_headers("-o", directory / "numbers", more=f"int main(void) {{ {prints} }}")
    return {*lines, *run(directory / "numbers").splitlines()}


def command_interface(*words):
    """Each command, and each option that its --help lists."""
    text = run(JITLAMP, *words, "--help")
    name = " ".join(["jitlamp", *words])
    lines = {name}
    for spellings in re.findall(r"(?m)^ {2,6}(-\S.*?)(?:  |$)", text):
        lines |= {f"{name} {option}" for option in re.findall(r"(?<![\w-])--?\w[\w-]*", spellings)}
    menu = re.search(r"(?ms)^Commands:\n(.*?)\n\n", text)
    for word in re.findall(r"  ([a-z-]+)  ", menu[1]) if menu else []:
        lines |= command_interface(*words, word)
    return lines


def variables():
    """Of the environment."""
    sources = [path for folder in ("src", "adapters") for path in (ROOT / folder).rglob("*.[ch]")]
    return {f"${name}" for path in sources
            for name in re.findall(r'"(JITLAMP_\w+)"', path.read_text())}


def whole_interface(directory):
    return c_interface(directory) | command_interface() | variables()


def lost(promised, current):
    """A limit may rise."""
    values = dict(line.split(" = ") for line in current if " = " in line)
    return sorted(line for line in promised - current if not (
        (limit := re.fullmatch(r"(\w+_MAX_\w+|JITLAMP_REGISTER_COUNT) = (\d+)", line))
        and int(values.get(limit[1], 0)) > int(limit[2])))
