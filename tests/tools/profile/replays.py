"""Made-up samples for replay.c, and a plain model of what the reports should say of them."""
import json
import random
import subprocess
from collections import Counter
from typing import NamedTuple

from support import BUILD

REPLAY = BUILD / "tests/tools/profile/profile_replay"
MS = 1_000_000
ODD_NAME = "a;b\n\033[2J</script><!--<img src=x onerror=ran=1>&amp;\"\udcff é FINDINGS 12"
ODD_NAME_SHOWN = r'a;b\x0a\x1b[2J</script><!--<img src=x onerror=ran=1>&amp;"\xff é FINDINGS 12'
# A name, as the terminal shortens it, and as a box does.
LONG_NAMES = [
    ("Handle<String> v8::internal::StringTable::LookupKey<Key<char>, Isolate>(Isolate*, int)",
     "Handle<...> v8::internal::StringTable::LookupKey<...>(...)", "StringTable::LookupKey"),
    ("void node::Visit<std::function<void (node::Environment*)> >(int) [clone .cold]",
     "void node::Visit<...>(int) [clone .cold]", "node::Visit"),
    ("std::basic_ostream<char, std::char_traits<char> >::operator<<(unsigned long)",
     "std::basic_ostream<...>::operator<<(...)", "basic_ostream::operator<<"),
    ("(anonymous namespace)::Comparison::operator()(Entry const&, Entry const&) const",
     "(...)::Comparison::operator()(...) const", "Comparison::operator()"),
    ("<alloc::string::String as core::fmt::Write>::write_with::<fn(usize) -> bool>",
     "<alloc::string::String as core::fmt::Write>::write_with::<...>",
     "<alloc::string::String as core::fmt::Write>::write_with::<fn(usize) -> bool>"),
    ("a name whose brackets (as this one's do not <match is left as it stands",) * 3]


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0
    module: str = ""
    language: str = ""
    is_generated: int = 0
    is_inlined: int = 0


class Sample(NamedTuple):
    stack: object  # frames or names, outermost first; or one text of names
    time: int = 10 * MS
    process: int = 7
    process_name: str = "app"
    thread: int = 7
    thread_name: str = "app"
    stop: str = ""

    def frames(self):
        stack = self.stack.split() if isinstance(self.stack, str) else self.stack
        return [Frame(each) if isinstance(each, str) else each for each in stack]


def encode(samples, warnings=()):
    fields, numbers = list(warnings), {}
    for sample in samples:
        frames = sample.frames()
        for frame in frames:
            if frame not in numbers:
                numbers[frame] = str(len(numbers))
                fields += ["frame", *frame]
        fields += ["sample", " ".join([numbers[frame] for frame in reversed(frames)]), *sample[1:]]
    return "".join(f"{field}\0" for field in fields).encode(errors="surrogateescape")


def replay(samples, *options, warnings=(), status=0, under=(), **more):
    """What the command prints. It has to be UTF-8."""
    result = subprocess.run([*under, REPLAY, *map(str, options or ["-p", "7"])], timeout=120,
                            input=encode(samples, warnings), stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, **more)
    assert result.returncode == status, result.stdout
    return result.stdout.decode()


def summary(samples, **more):
    return json.loads(replay(samples, "--json", "-p", 7, **more))


def write(path, samples, *options, **more):
    replay(samples, "-o", path, *options, "-p", 7, **more)
    return path


def tangle(seed, count=300):
    """Random stacks of a few functions, so with every kind of recursion, in three threads."""
    chance = random.Random(seed)

    def frame():
        return Frame(f"f{chance.randrange(8)}", "app.c", chance.randrange(1, 4), "/bin/app",
                     is_inlined=chance.randrange(2))

    return [Sample([frame() for _ in range(chance.randrange(1, 9))], chance.randrange(1, 30) * MS,
                   thread=7 + number % 3, thread_name=f"worker{number % 3}")
            for number in range(count)]


def own_and_total(samples, key):
    own, total = Counter(), Counter()
    for sample in samples:
        keys = [key(frame) for frame in sample.frames()]
        own[keys[-1]] += sample.time
        total.update(dict.fromkeys(keys, sample.time))
    return {each: (own[each], total[each]) for each in total}


def by_stack(samples):
    times = Counter()
    for sample in samples:
        times[tuple(frame.function for frame in sample.frames())] += sample.time
    return times
