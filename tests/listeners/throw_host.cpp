// Usage: throw_host MODE. Throws through generated code, or takes its stack. A throw that cannot
// unwind aborts.
#include "generated.h"

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <execinfo.h>
#include <map>
#include <pthread.h>
#include <random>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

namespace
{

struct thrown {
};

void throw_it(const chain_link *)
{
    throw thrown();
}

// The generated code overwrites rbx, which the unwinder has to bring back.
__attribute__((noinline)) void throw_through(std::vector<chain_link> chain)
{
    chain.push_back({throw_it});
    register uint64_t kept __asm__("rbx") = 42;
    __asm__ volatile("" : "+r"(kept));
    try {
        chain_run(chain.data());
    } catch (const thrown &) {
        __asm__ volatile("" : "+r"(kept));
        if (kept == 42)
            return;
    }
    abort();
}

generated function_at(uint8_t *memory, size_t index, uint32_t frame_size)
{
    return {"function", memory + index * GENERATED_BYTES, frame_size, 1, index % 3 == 0};
}

// Threads throw through `lasting` for as long as `work` takes.
template <typename Work> void while_others_throw(const std::vector<chain_link> &lasting, Work work)
{
    std::atomic<bool> is_done = false;
    std::vector<std::thread> threads(3);
    for (std::thread &thread : threads)
        thread = std::thread([&] {
            do
                throw_through(lasting);
            while (!is_done);
        });
    work();
    is_done = true;
    for (std::thread &thread : threads)
        thread.join();
}

// Every fiftieth function stays, and threads throw through those while the rest come and go.
void churn()
{
    constexpr size_t count = 5000, stride = 50;
    uint8_t *memory = generated_map(count * GENERATED_BYTES);
    std::vector<chain_link> lasting;
    for (size_t index = 0; index < count; index += stride * (1 + index / 2500 * 7)) {
        generated function = function_at(memory, index, index % 7);
        lasting.push_back(generated_add(&function));
    }
    generated_configure(JITLAMP_JIT_UNWINDER);
    while_others_throw(lasting, [&] {
        std::minstd_rand random;
        for (size_t turn = 0; turn < 12 * count; turn++) {
            size_t index = random() % count;
            generated function = function_at(memory, index, random() % 9);
            if (index % stride == 0)
                continue;
            jitlamp_jit_remove((uintptr_t)function.code, nullptr);
            if (turn / (4 * count) != 1)
                throw_through({generated_add(&function)});
        }
    });
}

// A function of any length from 14 bytes up, which calls the next link just before its end.
chain_link add_padded(uint8_t *code, uint32_t length)
{
    static const uint8_t prologue[] = {0x55, 0x48, 0x89, 0xe5}; // push rbp; mov rbp, rsp
    // add rdi, 8; call [rdi - 8]; pop rbp; ret
    static const uint8_t ending[] = {0x48, 0x83, 0xc7, 8, 0xff, 0x57, 0xf8, 0x5d, 0xc3};
    memset(code, 0x90, length);
    memcpy(code, prologue, sizeof prologue);
    memcpy(code + length - sizeof ending, ending, sizeof ending);
    jitlamp_range range = {(uintptr_t)code, length};
    uint32_t last_byte = length - 1;
    jitlamp_function function = {};
    function.size = sizeof function;
    function.name = "padded";
    function.ranges = &range;
    function.range_count = 1;
    function.frame = JITLAMP_FRAME_POINTER;
    function.returns = &last_byte;
    function.return_count = 1;
    if (jitlamp_jit_add(&function, nullptr))
        abort();
    return {(void (*)(const chain_link *))code};
}

// Each new function evicts those in its way, so it lies across the places where they started.
void reuse()
{
    constexpr size_t stride = 1 << 14, blocks = 8, shortest = 14, longest = 400;
    uint8_t *memory = generated_map(blocks * stride);
    generated_configure(JITLAMP_JIT_UNWINDER);
    std::vector<chain_link> lasting(blocks);
    for (size_t block = 0; block < blocks; block++)
        lasting[block] = add_padded(memory + block * stride, shortest);
    while_others_throw(lasting, [&] {
        std::minstd_rand random;
        std::map<uint8_t *, uint8_t *> starts; // by end
        for (size_t turn = 0; turn < 20000; turn++) {
            uint8_t *start = memory + random() % blocks * stride + shortest;
            start += random() % (stride - shortest - longest);
            uint32_t length = shortest + random() % (longest - shortest);
            for (auto old = starts.upper_bound(start);
                 old != starts.end() && old->second < start + length; old = starts.erase(old))
                jitlamp_jit_remove((uintptr_t)old->second, nullptr);
            starts[start + length] = start;
            throw_through({add_padded(start, length)});
        }
    });
}

// Another JIT has every other page, and later takes one that we have left.
void beside_another_jit()
{
    constexpr size_t page = 4096, pages = 9;
    uint8_t *memory = generated_map(pages * page);
    generated_configure(JITLAMP_JIT_UNWINDER);
    std::vector<chain_link> chain(pages);
    auto give_away = [&](size_t index) {
        generated function = function_at(memory + index * page, 1, 5);
        chain[index] = generated_write(&function);
        generated_register_alone(&function);
    };
    for (size_t index = 0; index < pages; index++) {
        generated function = function_at(memory + index * page, 1, 2);
        if (index < 5 && index % 2)
            give_away(index);
        else
            chain[index] = generated_add(&function);
    }
    throw_through(chain);
    jitlamp_jit_remove((uintptr_t)chain[6].call, nullptr);
    give_away(6);
    throw_through(chain);
}

// Only an unwinder that gets past the generated frame runs the destructor.
void cancel()
{
    static bool is_destroyed;
    generated_configure(JITLAMP_JIT_UNWINDER);
    std::thread([] {
        struct guard {
            ~guard()
            {
                is_destroyed = true;
            }
        } guard;
        generated function = function_at(generated_map(4096), 0, 1);
        chain_link chain[] = {generated_add(&function),
                              {[](const chain_link *) { pthread_testcancel(); }}};
        pthread_cancel(pthread_self());
        chain_run(chain);
    }).join();
    if (!is_destroyed)
        abort();
}

void print_both_stacks(const chain_link *)
{
    void *theirs[32];
    uintptr_t ours[32];
    size_t count = jitlamp_jit_backtrace(ours, 32);
    if (count != (size_t)backtrace(theirs, 32) || jitlamp_jit_backtrace(ours, 1) != 1 ||
        memcmp(ours + 1, (void *)(theirs + 1), (count - 1) * sizeof *ours) != 0)
        abort();
    jitlamp_jit_print_backtrace(STDOUT_FILENO, nullptr);
    fflush(stdout);
}

void on_signal(int, siginfo_t *, void *context)
{
    mcontext_t &registers = static_cast<ucontext_t *>(context)->uc_mcontext, before = registers;
    jitlamp_jit_print_backtrace(STDOUT_FILENO, context);
    _exit(memcmp(&before, &registers, sizeof before) != 0);
}

void print_stack(const std::string &mode)
{
    static char signal_stack[1 << 15];
    stack_t stack = {signal_stack, 0, sizeof signal_stack};
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGSEGV, &action, nullptr);
    sigaction(SIGILL, &action, nullptr);
    generated_configure(mode == "not-set-up" ? 0 : JITLAMP_JIT_UNWINDER);
    uint8_t *memory = generated_map(4096);
    generated outer = {"outer", memory, 1, 1, false};
    generated inner = {"in\nner", memory + GENERATED_BYTES, 2, 1, true};
    std::vector<chain_link> chain(mode == "deep" ? 1000 : 1, generated_add(&outer));
    chain.push_back(generated_add(&inner));
    chain.push_back({print_both_stacks});
    if (mode == "wild" || mode == "null" || mode == "data")
        chain.back().call = (void (*)(const chain_link *))(mode == "wild"   ? 0x1230
                                                           : mode == "null" ? 0
                                                                            : (uintptr_t)&stack);
    else if (mode == "smashed")
        memcpy(inner.code + 24, "\x6a\x01\x6a\x10\xc3", 5); // push 1; push 16; ret
    else if (mode == "undescribed")
        jitlamp_jit_remove((uintptr_t)inner.code, nullptr);
    else if (mode != "plain")
        memcpy(inner.code + 24, "\x0f\x0b", 2); // ud2, as the first instruction of line 3
    chain_run(chain.data());
}

// Each function has a page of its own, with an empty one after it. Then the first gets neighbours.
void spread(size_t count)
{
    constexpr size_t stride = 8192;
    uint8_t *memory = generated_map(count * stride);
    generated_configure(JITLAMP_JIT_UNWINDER);
    for (size_t index = 0; index < count; index++) {
        generated function = function_at(memory + index * stride, 0, 1);
        generated_add(&function);
    }
    for (size_t turn = 0; turn < count; turn++) {
        generated function = function_at(memory, 1, 1);
        jitlamp_jit_remove((uintptr_t)generated_add(&function).call, nullptr);
    }
}

template <typename Work> double seconds(Work work)
{
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// For the benchmark: the seconds to add all, for the first throw, for a later one, and to remove
// all. Functions are removed in random order.
void measure(bool is_alone, size_t count)
{
    uint8_t *memory = generated_map(count * GENERATED_BYTES);
    std::vector<void *> registrations(count);
    std::vector<chain_link> links(count);
    std::minstd_rand random;
    generated_configure(is_alone ? 0 : JITLAMP_JIT_UNWINDER);
    printf("%g ", seconds([&] {
               for (size_t index = 0; index < count; index++) {
                   generated function = function_at(memory, index, 1);
                   function.is_cut = false;
                   links[index] = is_alone ? generated_write(&function) : generated_add(&function);
                   registrations[index] =
                       is_alone ? generated_register_alone(&function) : function.code;
               }
           }));
    for (int throws : {1, 1000})
        printf("%g ", seconds([&] {
                          for (int turn = 0; turn < throws; turn++)
                              throw_through({links[random() % count]});
                      }) / throws);
    for (size_t index = 1; index < count; index++)
        std::swap(registrations[index], registrations[random() % (index + 1)]);
    printf("%g\n", seconds([&] {
               for (void *registration : registrations)
                   is_alone ? generated_deregister(registration)
                            : (void)jitlamp_jit_remove((uintptr_t)registration, nullptr);
           }));
}

} // namespace

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): that is the failure
{
    std::string mode = argv[1];
    if (mode == "spread")
        spread(strtoul(argv[2], nullptr, 10));
    else if (argc > 2)
        measure(mode == "alone", strtoul(argv[2], nullptr, 10));
    else if (mode == "churn")
        churn();
    else if (mode == "beside-another-jit")
        beside_another_jit();
    else if (mode == "reuse")
        reuse();
    else if (mode == "cancel")
        cancel();
    else
        print_stack(mode);
    return 0;
}
