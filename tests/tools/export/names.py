"""A program with the names that an index for a debugger is likely to get wrong.

`main` has a unit to itself, because gdb reads that unit whatever its index says."""
from support import run

SOURCES = {
    "main.c": """\
int one(int), two(int), three(int), four(int);
int main(int count, char **arguments)
{
    return one(count) + two(count) + three(count) + four(count) == 0;
}
""",
    "plain.h": """\
#define INLINE static inline __attribute__((always_inline))
#define KEEP __attribute__((noinline, used))
extern volatile int sink;
struct opaque;
typedef struct point { int x; struct nested { char c; } nested; struct opaque *p; } point_t;
typedef struct { long quot, rem; } pair_t;
enum colour { RED, GREEN = 5, BLUE };
enum { LIMIT = 77 };
INLINE int leaf(int value) { sink = value; return sink * 3; }
INLINE int middle(int value) { sink = leaf(value); return sink + 1; }
""",
    "one.c": """\
#include "plain.h"
volatile int sink;
extern int elsewhere[];
point_t origin = {4};
pair_t pair = {1, 2};
static const int folded = 12;
struct twin { int first; } first_twin;
int renamed(int) __asm__("other_name");
KEEP int renamed(int value) { return sink - value; }
KEEP __attribute__((cold)) void complain(int value) { sink = -value; }
KEEP static int local(enum colour colour) { static int calls; return colour + LIMIT + calls++; }
KEEP int one(int value)
{
    if (__builtin_expect(value == 12345, 0))
        complain(leaf(value));
    return middle(value) + local(GREEN) + folded + elsewhere[1] + renamed(value);
}
""",
    "two.c": """\
#include "plain.h"
struct opaque { double inside; } hidden = {2.5};
int elsewhere[3] = {7, 8, 9};
__thread int per_thread = 5;
__attribute__((used)) static unsigned short table[2] = {1, 2};
union either { int i; float f; } either;
struct twin { char second; } second_twin;
point_t corner = {9};
int unused(int value) { return leaf(value) + 40; }
KEEP static int local(enum colour colour) { return colour * sink + per_thread + LIMIT; }
KEEP int two(int value) { return middle(value) + local(BLUE) + either.i + second_twin.second; }
""",
    "shapes.hpp": """\
extern "C" {
#include "plain.h"
}
#define ALWAYS __attribute__((always_inline))
namespace geometry {
inline namespace v1 { struct Versioned { int number; }; KEEP inline int version() { return 1; } }
enum Side { LEFT, RIGHT };
enum class Mode : char { FAST, EXACT };
constexpr int dimensions = 2;
template <typename T, int N = 1> struct Box {
    T side;
    typedef T value_type;
    enum { COUNT = N };
    static int boxes;
    ALWAYS int area() const { return leaf(N + boxes); }
    KEEP int grow(int by) { return by + N + sink; }
    template <typename U> KEEP int as(U) { return sizeof(U) + sink + sizeof(value_type) + COUNT; }
};
template <typename T, int N> int Box<T, N>::boxes = N;
template <typename T> KEEP int measure(T) { return sizeof(T) + sink; }
template <bool B, char C, unsigned long U, Side S> struct Values { int v; };
struct Shape {
    static const int corners = 4;
    static int made;
    struct Centre { int x; enum Kind { INNER, OUTER } kind; } centre;
    using Length = long;
    Shape();
    ~Shape();
    int scale(int by);
    int scale(Length by);
    ALWAYS int quick() { return leaf(centre.x); }
    KEEP bool operator<(const Shape &) const { return sink < 1; }
    KEEP int operator()(int by) { return sink + by; }
    KEEP int operator[](unsigned by) { return sink - by; }
    KEEP operator unsigned long() const { return sink; }
    KEEP operator const char *() const { return sink ? "a" : "b"; }
    template <typename T> KEEP int operator<<(T) { return sink << 2; }
    KEEP static void operator delete[](void *) { sink = 9; }
};
}
""",
    "three.cpp": """\
#include "shapes.hpp"
namespace geometry {
int Shape::made = 1;
KEEP Shape::Shape() : centre{sink, Centre::OUTER} { made++; }
KEEP Shape::~Shape() { made--; }
KEEP int Shape::scale(int by) { return quick() * by + corners + dimensions; }
KEEP int Shape::scale(Length by) { return sink * by; }
Values<true, 'x', 3, RIGHT> values;
Mode mode = Mode::EXACT;
Versioned versioned = {3};
namespace {
struct Secret { int kept; KEEP int tell() { return kept + sink; } };
__attribute__((used)) Secret secret = {6};
KEEP int concealed(int value) { return leaf(value) + secret.tell(); }
}
}
namespace shortcut = geometry;
namespace { KEEP int outermost(int value) { return value ^ sink; } }
typedef struct
#ifdef __clang__ /* gdb 13 loops for ever on clang's nameless class, with any index or none */
Unnamed
#endif
{ int field; KEEP int method() { return field + sink; } } Unnamed;
Unnamed unnamed;
static union { int loose; char spare; };
extern "C" KEEP int three(int value)
{
    struct Local { KEEP static int inner(int by) { return by | sink; } };
    auto twice = [&](int by) KEEP { return by * sink + value; };
    shortcut::Box<int> box = {value};
    return box.area() + box.grow(1) + geometry::concealed(value) + outermost(value) +
           Local::inner(value) + twice(2) + unnamed.method() + geometry::measure(twice) + loose++;
}
""",
    "four.cpp": """\
#include "shapes.hpp"
using namespace geometry;
Box<unsigned long, 2> wide;
Box<const char *> text;
Box<Box<short>, -3> nested;
Box<int (*)(long, const Shape &)> callback;
Box<int Shape::*> member;
Box<long long[2]> array;
KEEP int overloaded(int value) { return sink - value; }
KEEP int overloaded(long value) { return sink ^ (int)value; }
KEEP int operator+(const Shape &, Side side) { return sink + side; }
[[gnu::abi_tag("tagged")]] KEEP int labelled() { return sink + 8; }
extern "C" KEEP int four(int value)
{
    Shape shape;
    Box<int> box = {value};
    sink = wide.area() + wide.grow(1) + wide.as(1UL) + text.grow(2) + nested.grow(3) + box.area();
    sink = callback.grow(4) + member.grow(5) + array.grow(6) + box.grow(7) + box.as('c');
    sink = shape.quick() + shape.scale(1) + shape.scale(2L) + (shape < shape) + shape(1);
    sink = shape[1U] + (unsigned long)shape + *(const char *)shape + (shape << 1L) + (shape + LEFT);
    return overloaded(1) + overloaded(1L) + measure(1U) + measure(&text) + version() + labelled();
}
""",
}
UNITS = [name for name in SOURCES if name.endswith((".c", ".cpp"))]


def build(directory, command="gcc", link=""):
    """`command` is a compiler and its flags."""
    directory.mkdir(exist_ok=True)
    for name, text in SOURCES.items():
        (directory / name).write_text(text)
    compiler, *flags = command.split()
    start = [compiler, "-g", "-O2", "-w", "-fno-exceptions", *flags]
    run(*start, "-c", *UNITS, cwd=directory)
    run(*start, *(unit.split(".")[0] + ".o" for unit in UNITS), "-Wl,--build-id", *link.split(),
        "-o", "program", cwd=directory)
    return directory / "program"
