// Ways to end in std::terminate, and ways that only look like it. Usage: throwing WAY.
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>

#define APART __attribute__((noinline))

// NOLINTBEGIN(bugprone-*): the escapes are the point.
namespace shop
{
template <class Key> struct missing : std::out_of_range {
    using std::out_of_range::out_of_range;
};
} // namespace shop

struct literal : std::runtime_error {
    literal() : std::runtime_error("hidden")
    {
    }
    const char *what() const noexcept override
    {
        return "its own";
    }
};

struct member : std::runtime_error {
    const char *text = strdup("a member");
    member() : std::runtime_error("hidden")
    {
    }
    const char *what() const noexcept override
    {
        return text;
    }
};

struct computed : std::runtime_error {
    computed() : std::runtime_error("hidden")
    {
    }
    const char *what() const noexcept override
    {
        return getenv("UNSET") ? "one" : "other";
    }
};

struct tagged {
    virtual ~tagged() = default;
    virtual const char *tag() const
    {
        return "a tag";
    }
};

struct second_base : tagged, std::runtime_error {
    second_base() : std::runtime_error("second")
    {
    }
};

struct virtual_base : tagged, virtual std::logic_error {
    virtual_base() : std::logic_error("virtual")
    {
    }
};

static const char *way;

static bool is(const char *name)
{
    return !strcmp(way, name);
}

APART static void fail()
{
    throw std::runtime_error("no price for sku-" + std::to_string(42));
}

APART static void promise() noexcept
{
    fail();
}

APART static void promise_with_cleanup() noexcept
{
    std::string text(100, *way);
    fail();
}

static void throw_one()
{
    if (is("template"))
        throw shop::missing<int>("a key");
    if (is("literal"))
        throw literal();
    if (is("member"))
        throw member();
    if (is("computed"))
        throw computed();
    if (is("second-base"))
        throw second_base();
    if (is("virtual-base"))
        throw virtual_base();
    if (is("no-exception"))
        throw tagged();
    if (is("bad-alloc"))
        throw std::bad_alloc();
    if (is("int"))
        throw -7;
    if (is("chars"))
        throw "plain \x1b[2J text";
    if (is("long"))
        throw std::runtime_error(std::string(100000, 'x'));
    if (is("thread"))
        std::thread(fail).join();
    if (is("noexcept"))
        promise();
    if (is("handler"))
        std::set_terminate([] { abort(); });
    if (is("plain") || is("handler"))
        fail();
}

static void while_handling()
{
    if (is("rethrow"))
        throw;
    if (is("nested"))
        fail();
    if (is("terminate-in-catch"))
        std::terminate();
    if (is("noexcept-in-catch"))
        promise_with_cleanup();
    if (is("abort-in-catch"))
        abort();
    assert(!is("assert-in-catch"));
}

int main(int, char **arguments)
{
    way = arguments[1];
    throw_one();
    std::exception_ptr kept;
    try {
        throw std::logic_error("older");
    } catch (...) {
        kept = std::current_exception();
        while_handling();
    }
    if (is("pointer"))
        std::rethrow_exception(kept);
    if (is("terminate"))
        std::terminate();
    abort();
}
// NOLINTEND(bugprone-*)
