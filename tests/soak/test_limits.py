"""Each limit in docs/limits.md: at it the job is done, and past it there is a clear refusal, both
under a cap on memory and on CPU time. tests/tools/test_bad_input.py has the readers' limits."""
import resource
from typing import NamedTuple

import pytest

from support import BUILD, run

MIB = 1 << 20
ROWS = 1 << 22


class Limit(NamedTuple):
    name: str  # of an attempt in limits_*.c
    most: int
    refusal: str
    mebibytes: int = 64
    seconds: int = 2
    step: int = 1  # to a count that is past the limit


LIMITS = [
    Limit("name", MIB, "past the limit of 1048576 bytes"),
    Limit("path", 1 << 16, "past the limit of 65536 bytes"),
    Limit("line_number", 2**31 - 1, "past the limit of 2147483647"),
    Limit("code", 2**31, "the limit of 2147483648 bytes"),
    Limit("ranges", 1024, "the limit is 1024"),
    *(Limit(name, ROWS, str(ROWS), 1536, 20) for name in (
        "lines", "returns", "rules", "types", "members", "scopes", "stretches", "variables",
        "locations", "aot_relocations")),
    Limit("depth", 1024, "deeper than the limit of 1024"),
    Limit("variable_name", MIB, "past the limit of 1048576 bytes"),
    Limit("all_names", 256 * MIB, "more than 268435456 bytes", 3072, 20),
    Limit("debug_info", 1020, "past the limit of 1073741824 bytes", 6144, 30, step=5),
    Limit("aot_build_id", 64, "the limit is 64"),
    Limit("aot_section", 4032, "past the limit of 4 GiB", 64, 60, step=128),
    Limit("aot_alignment", 1 << 16, "65536", step=1 << 16),
    Limit("derive_code", 64 * MIB, "the limit of 67108864 bytes", 6144, 60),
    Limit("derive_variables", MIB, "the limit is 1048576", 1024, 20),
    Limit("derive_bindings", ROWS, f"the limit is {ROWS}", 2048, 20),
    Limit("heap_object_bytes", 2**48, "over 2^48 bytes"),
    Limit("heap_objects", 1_999_999_000, "more than 2000000000 objects", step=2000),
    # At the limit itself, these would need 40 GB.
    Limit("heap_weak_entries", 20_000_000, "more than 2000000000 entries", 512, 240,
          step=1_980_000_001),
    Limit("site_text", 4000, "4,000 bytes"),
    Limit("site_arguments", 10, "10 arguments"),
    Limit("site_level", 9, "level"),
    Limit("sites", 2**24 - 1, "16777215 different sites", 6144, 120),
    Limit("string_bytes", 255, "1 byte lost"),
    Limit("open_spans", 1 << 16, "1 span lost"),
    Limit("triggers", 16, "16"),
    Limit("stream_files", 1000, "may keep 1000 files", seconds=60),
]


def attempt(limit, count, directory):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, 2 * [limit.mebibytes * MIB])
        resource.setrlimit(resource.RLIMIT_CPU, 2 * [limit.seconds])

    return run(BUILD / "tests/soak/soak_limits", limit.name, count, preexec_fn=cap,
               cwd=directory, timeout=600)


@pytest.mark.parametrize("limit", LIMITS, ids=lambda limit: limit.name)
def test_at_the_limit_and_past_it(limit, tmp_path):
    assert attempt(limit, limit.most, tmp_path) == "works\n"
    assert limit.refusal in attempt(limit, limit.most + limit.step, tmp_path)
