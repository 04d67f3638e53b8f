/* Debian has Zydis only as a shared library, so the portable command carries that file and loads it
 * at the first call. Each function here has the name of one in Zydis, and passes its call on. If
 * the command comes to use another, the link fails until it is added.
 *
 * The loader can take a library only from a file. One in memory needs no writable directory, and no
 * other user can reach it; but its name is under /proc, which a chroot may lack. The second choice
 * is a private temporary file, which is removed as soon as it is loaded. */
#include "cli/embed.h"
#include "cli/messages.h"
#include "tools/system/output.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

EMBED_FILE(zydis_file, ZYDIS_FILE);

static void *library;

/* Closes the file. */
static void load_through(output *file, const char *path, jitlamp_error *error)
{
    if (!output_write(file, 0, zydis_file, EMBEDDED_SIZE(zydis_file), error) &&
        !(library = dlopen(path, RTLD_NOW)))
        snprintf(error->message, sizeof error->message, "%s", dlerror());
    output_close(file);
}

static void load_from_memory(jitlamp_error *error)
{
    /* A debugger opens libraries by these paths, and to it, "self" would be the debugger. */
    char process[32] = "", path[64];
    output file;
    if (readlink("/proc/self", process, sizeof process - 1) < 0) {
        snprintf(error->message, sizeof error->message, "/proc/self: %m");
    } else if (!output_create_in_memory(&file, error)) {
        snprintf(path, sizeof path, "/proc/%s/fd/%d", process, file.descriptor);
        load_through(&file, path, error);
    }
}

static void load_from_temporary_file(jitlamp_error *error)
{
    const char *directory = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/jitlamp-zydis", directory && *directory ? directory : "/tmp");
    output file;
    if (!output_create(&file, path, error))
        load_through(&file, file.draft, error);
}

static void load(void)
{
    jitlamp_error in_memory, on_disk;
    load_from_memory(&in_memory);
    if (!library)
        load_from_temporary_file(&on_disk);
    if (!library)
        _exit(complain("cannot load its copy of Zydis, which decodes instructions, from memory "
                       "(%s) or from a file (%s); mount /proc, or set TMPDIR to a writable "
                       "directory that is not mounted noexec",
                       in_memory.message, on_disk.message));
}

static void *find(void *_Atomic *cache, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *function = atomic_load_explicit(cache, memory_order_acquire);
    if (function)
        return function;
    pthread_once(&once, load);
    return *cache = dlsym(library, name);
}

#define CARRIED(function)                                                                          \
    ({                                                                                             \
        static void *_Atomic cache;                                                                \
        (__typeof__(function) *)find(&cache, #function);                                           \
    })

ZyanStatus ZydisDecoderInit(ZydisDecoder *decoder, ZydisMachineMode machine_mode,
                            ZydisStackWidth stack_width)
{
    return CARRIED(ZydisDecoderInit)(decoder, machine_mode, stack_width);
}

ZyanStatus ZydisDecoderDecodeFull(const ZydisDecoder *decoder, const void *buffer, ZyanUSize length,
                                  ZydisDecodedInstruction *instruction,
                                  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    return CARRIED(ZydisDecoderDecodeFull)(decoder, buffer, length, instruction, operands);
}

ZyanStatus ZydisDecoderDecodeInstruction(const ZydisDecoder *decoder, ZydisDecoderContext *context,
                                         const void *buffer, ZyanUSize length,
                                         ZydisDecodedInstruction *instruction)
{
    return CARRIED(ZydisDecoderDecodeInstruction)(decoder, context, buffer, length, instruction);
}

ZyanStatus ZydisDecoderDecodeOperands(const ZydisDecoder *decoder,
                                      const ZydisDecoderContext *context,
                                      const ZydisDecodedInstruction *instruction,
                                      ZydisDecodedOperand *operands, ZyanU8 operand_count)
{
    return CARRIED(ZydisDecoderDecodeOperands)(decoder, context, instruction, operands,
                                               operand_count);
}

ZyanStatus ZydisFormatterInit(ZydisFormatter *formatter, ZydisFormatterStyle style)
{
    return CARRIED(ZydisFormatterInit)(formatter, style);
}

ZyanStatus ZydisFormatterSetProperty(ZydisFormatter *formatter, ZydisFormatterProperty property,
                                     ZyanUPointer value)
{
    return CARRIED(ZydisFormatterSetProperty)(formatter, property, value);
}

ZyanStatus ZydisFormatterFormatInstruction(const ZydisFormatter *formatter,
                                           const ZydisDecodedInstruction *instruction,
                                           const ZydisDecodedOperand *operands,
                                           ZyanU8 operand_count, char *buffer, ZyanUSize length,
                                           ZyanU64 runtime_address, void *user_data)
{
    return CARRIED(ZydisFormatterFormatInstruction)(formatter, instruction, operands, operand_count,
                                                    buffer, length, runtime_address, user_data);
}

ZydisRegister ZydisRegisterGetLargestEnclosing(ZydisMachineMode mode, ZydisRegister reg)
{
    return CARRIED(ZydisRegisterGetLargestEnclosing)(mode, reg);
}
