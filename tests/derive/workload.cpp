/* Usage: workload STATEMENTS ROUNDS [frames]
 * Derives the frames and variables of one random program, and decodes it with Zydis alone, in turn.
 * Prints the least nanoseconds of each. */
#include "random_program.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <chrono>
#include <climits>

namespace
{

template <typename Work> long nanoseconds_of(Work work)
{
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

size_t decode_all(jitlamp_range range)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    size_t count = 0;
    for (size_t done = 0; done < range.length; done += instruction.length, count++)
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, (const void *)(range.start + done),
                                               range.length - done, &instruction, operands)))
            abort();
    return count;
}

} // namespace

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    asmjit::JitRuntime runtime;
    Compilation compiled(Program(2, strtoull(argv[1], nullptr, 10)), runtime, true);
    if (!compiled.debug)
        return 1;
    jitlamp_machine_code code = compiled.debug->machine_code((const void *)compiled.function);
    code.binding_count = argc > 3 ? 0 : code.binding_count;
    long deriving = LONG_MAX, decoding = LONG_MAX;
    size_t instructions = 0, locations = 0;
    for (unsigned long left = strtoul(argv[2], nullptr, 10); left--;) {
        decoding =
            std::min(decoding, nanoseconds_of([&] { instructions = decode_all(*code.ranges); }));
        deriving = std::min(deriving, nanoseconds_of([&] {
                                jitlamp_derived *derived;
                                if (jitlamp_derive(&code, &derived, nullptr) || derived->note_count)
                                    abort();
                                locations = derived->details->location_count;
                                jitlamp_derived_destroy(derived);
                            }));
    }
    printf("{\"instructions\": %zu, \"locations\": %zu, \"deriving\": %ld, \"decoding\": %ld}\n",
           instructions, locations, deriving, decoding);
}
