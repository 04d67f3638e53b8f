"""A program of four units in C and C++, and the ways to build it.

It includes no system header, so it compiles in a moment and for any CPU. A comment such as
/*@leaf*/ names a line for the tests."""
from dataclasses import dataclass

from support import run

SOURCES = {
    "include/shared.h": """\
#define INLINE static inline __attribute__((always_inline))
#define KEEP __attribute__((noinline, used))
struct point { /*@point*/
    int x, y;
    struct point *next;
    const char *label;
};
typedef struct point point_t; /*@point_t*/
enum colour { RED, GREEN, BLUE }; /*@colour*/
extern volatile int sink;
int first(point_t *point), second(point_t *point, enum colour colour);
int shapes(int count), more_shapes(int count);
INLINE int leaf(int value) /*@leaf*/
{
    sink = value; /*@in_leaf*/
    return sink * 3;
}
INLINE int middle(int value) /*@middle*/
{
    for (int step = 0; step < value; step++)
        sink = leaf(step); /*@calls_leaf*/
    return sink + 1;
}
""",
    "first.c": """\
#include "shared.h"
volatile int sink; /*@sink*/
__attribute__((used)) static int table[16] = {1, 2, 3}; /*@table*/
KEEP __attribute__((cold)) void complain(int value) { sink = -value; }
KEEP static int local(int value) /*@first_local*/
{
    static volatile int calls; /*@calls*/
    return table[value & 15]++ + calls++;
}
KEEP int first(point_t *point) /*@first*/
{
    if (__builtin_expect(point->x == 12345, 0)) {
        complain(point->y);
        complain(leaf(point->y));
    }
    return middle(point->x) + local(point->y); /*@first_calls_middle*/
}
KEEP int twin_one(int value) { return value * 77 + 5; }
int main(int count, char **arguments) /*@main*/
{
    point_t point = {count, 2, 0, arguments[0]};
    sink = first(&point) + second(&point, GREEN) + shapes(count) + more_shapes(count);
    int twin_two(int);
    return twin_one(count) + twin_two(count) == 1;
}
""",
    "second.c": """\
#include "shared.h"
#define FOUR(code) code code code code
__thread int per_thread = 5; /*@per_thread*/
#ifndef NOTHING_UNUSED
int unused(int value)
{
    FOUR(FOUR(FOUR(FOUR(FOUR(sink = value;))))) /*@in_unused*/
    return value;
}
#endif
KEEP static int local(int value) /*@second_local*/
{
    return value * sink - per_thread++;
}
KEEP int twin_two(int value) { return value * 77 + 5; }
KEEP int second(point_t *point, enum colour colour) /*@second*/
{
    for (; point; point = point->next)
        sink = colour == RED ? local(point->x) : middle(point->y); /*@second_calls_middle*/
    return local(colour);
}
""",
    "include/shapes.hpp": """\
extern "C" {
#include "shared.h"
}
namespace geometry {
template <typename T> struct Box { /*@Box*/
    T width, height;
    __attribute__((always_inline)) T area() const /*@area*/
    {
        return width * leaf(height);
    }
    KEEP T grow(T by) { return width += by + sink; } /*@grow*/
};
class Circle { /*@Circle*/
public:
    struct Centre { int x, y; } centre; /*@Centre*/
    static int made;
    int scale(int by);
};
}
""",
    "shapes.cpp": """\
#include "shapes.hpp"
namespace geometry {
int Circle::made = 1; /*@made*/
KEEP int Circle::scale(int by) /*@scale*/
{
    Box<int> box = {centre.x, by};
    return box.area() + made++; /*@scale_calls_area*/
}
namespace {
KEEP int hidden(int value) { return leaf(value) + 9; } /*@hidden*/
}
}
int shapes(int count)
{
    geometry::Circle circle = {{count, sink}};
    geometry::Box<int> box = {count, 2};
    auto twice = [&](int by) { return circle.scale(by) + circle.scale(sink); };
    return twice(count) + box.grow(count) + geometry::hidden(count);
}
""",
    "more.cpp": """\
#include "shapes.hpp"
KEEP int overloaded(int value) { return sink - value; } /*@overloaded_int*/
KEEP int overloaded(long value) { return sink ^ (int)value; } /*@overloaded_long*/
int more_shapes(int count)
{
    geometry::Box<int> box = {count, 3};
    geometry::Box<long> wide = {count, 4};
    geometry::Circle circle = {{sink, count}};
    sink = overloaded(count) + overloaded((long)count) + circle.scale(2);
    return box.grow(2) + (int)(wide.grow(count) + wide.area()); /*@more_calls_area*/
}
""",
}
UNITS = [name for name in SOURCES if not name.startswith("include/")]
OBJECTS = [unit.split(".")[0] + ".o" for unit in UNITS]


def source_line(directory, mark):
    """The "file:line" of a named line."""
    found, = [f"{directory}/{name}:{number}" for name, text in SOURCES.items()
              for number, line in enumerate(text.splitlines(), 1) if f"/*@{mark}*/" in line]
    return found


@dataclass(frozen=True)
class Recipe:
    compiler: str = "gcc"
    flags: str = ""
    link: str = ""

    def __str__(self):
        return " ".join(filter(None, (self.compiler, self.flags, self.link)))

    def build(self, directory, name="program"):
        """Leaves the sources, the objects and the program in `directory`."""
        (directory / "include").mkdir(parents=True, exist_ok=True)
        for source, text in SOURCES.items():
            (directory / source).write_text(text)
        flags = ["-g", "-O2", "-fno-exceptions", "-Iinclude", *self.flags.split()]
        run(self.compiler, *flags, "-c", *UNITS, cwd=directory)
        run(self.compiler, *flags, *OBJECTS, *self.link.split(), "-o", name, cwd=directory)
        return directory / name
