"""libjitlamp-derive: whether it is right, on the tests' own programs, and what it costs."""
import json
from pathlib import Path
from typing import Dict

from measure import Command, Failed, measure, verdict

PROGRAMS = 1000


def figures(command: Command) -> Dict[str, int]:
    output = measure(command, [r"(?m)^\{"]).output
    found: Dict[str, int] = json.loads(output[output.index("{"):])
    return found


def share(label: str, part: int, whole: int, target: float) -> None:
    print(f"  {label:52}" + verdict(f"{part:,} of {whole:,}, {part / whole:.2%}", f"{target:.1%}",
                                    part >= target * whole), flush=True)


def clients(build: Path) -> None:
    print(f"\n{PROGRAMS:,} random programs through asmjit, and PCRE2's patterns, single-stepped")
    asmjit = figures([build / "tests/derive/verify_asmjit", "1", str(PROGRAMS)])
    pcre2 = figures([build / "tests/derive/verify_pcre2"])
    if asmjit["unplayed"] or asmjit["right_results"] != PROGRAMS:
        raise Failed("the code and the interpreter went different ways")
    share("asmjit: code identical with debug info", asmjit["identical"], PROGRAMS, 1)
    share("PCRE2: code identical with debug info", pcre2["identical"], pcre2["patterns"], 1)
    total = {key: asmjit[key] + pcre2[key]
             for key in ("wrong_frames", "frame_checks", "wrong_values", "value_checks")}
    print(f"  {'Wrong frame rules':52}" + verdict(
        f"{total['wrong_frames']} in {total['frame_checks']:,}", "0", not total["wrong_frames"]))
    print(f"  {'Wrong values of variables':52}" + verdict(
        f"{total['wrong_values']} in {total['value_checks']:,}", "0 in 10 million",
        not total["wrong_values"] and total["value_checks"] >= 10**7))
    share("asmjit: uses of a variable that have a location", asmjit["located_uses"], asmjit["uses"],
          0.99)
    share("PCRE2: steps with a true and whole frame", pcre2["whole_frames"], pcre2["steps"], 1)


def against_compilers(build: Path) -> None:
    print("\nInstructions at which the inferred frame agrees with the compiler's")
    for path in ("/lib/x86_64-linux-gnu/libc.so.6", "/usr/bin/python3.11"):
        found = figures([build / "jitlamp", "check-unwind", "--json", path])
        share(f"{Path(path).name} ({found['disagree']} disagree)", found["agree"],
              found["instructions"], 0.995)


def speed(build: Path) -> None:
    print("\nDeriving, against Zydis's decoding alone")
    workload = build / "tests/derive/derive_workload"
    for label in "frames", "frames and 50 variables":
        extra = [label] if label == "frames" else []
        small, large = (figures([workload, statements, rounds, *extra])
                        for statements, rounds in (("2000", "500"), ("20000", "50")))
        for each in small, large:
            ratio = each["deriving"] / each["decoding"]
            print(f"  {label}, {each['instructions']:,} instructions".ljust(54) +
                  f"{each['deriving'] / 1e6:.2f} ms against {each['decoding'] / 1e6:.2f} ms: " +
                  verdict(f"{ratio:.2f}x", "at most 1.5x", ratio <= 1.5))
        growth = large["deriving"] / small["deriving"]
        print(f"  {label}, ten times the function".ljust(54) +
              verdict(f"{growth:.1f}x the time", "at most 12x", growth <= 12), flush=True)
