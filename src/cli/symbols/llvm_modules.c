#include "cli/symbols/llvm_modules.h"

#include "cli/directories.h"
#include "cli/messages.h"
#include "tools/elf/build_id.h"

#include <ctype.h>
#include <xxhash.h>

typedef struct wanted_id {
    uint8_t bytes[LONGEST_BUILD_ID];
    size_t size;
} wanted_id;

static bool read_id(const char *hex, wanted_id *id)
{
    size_t length = strlen(hex);
    if (!length || length % 2 || length > 2 * sizeof id->bytes ||
        hex[strspn(hex, "0123456789ABCDEF")])
        return false;
    for (id->size = 0; *hex; hex += 2)
        id->bytes[id->size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
    return true;
}

static const char *check_id(void *context, const elf_file *candidate)
{
    const wanted_id *id = context;
    return candidate->build_id_size == id->size && !memcmp(candidate->build_id, id->bytes, id->size)
               ? NULL
               : "another build";
}

static jitlamp_status open_by_id(llvm_module *module, const jitlamp_program_options *options,
                                 jitlamp_error *error)
{
    wanted_id id;
    if (!read_id(module->name, &id))
        return FAIL(error, JITLAMP_ERROR_INVALID, "\"%s\" is not a build id", module->name);
    search search;
    file_lookup lookup = {.search = &search, .check = check_id, .context = &id};
    jitlamp_status status = search_init(&search, options, error);
    if (!status) {
        file_lookup_try_build_id(&lookup, build_id_spell(id.bytes, id.size).text);
        file_lookup_try_debuginfod(&lookup, id.bytes, id.size);
        status = file_lookup_finish(&lookup, "the file with build id", module->name, error);
    }
    search_release(&search);
    if (!status && !lookup.found)
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND, "no file has the build id %s", module->name);
    return status ? status : symbolizer_adopt(lookup.found, options, &module->symbolizer, error);
}

llvm_module *llvm_modules_find(map *modules, const char *name, bool is_build_id,
                               jitlamp_error *fault)
{
    size_t length = strlen(name);
    uint64_t key = XXH3_64bits_withSeed(name, length, is_build_id);
    llvm_module *module = (llvm_module *)(uintptr_t)map_get(modules, key);
    if (module)
        return module;
    module = calloc(1, sizeof *module + length + 1);
    require_memory(module && map_put(modules, key, (uintptr_t)module));
    for (size_t at = 0; at < length; at++)
        module->name[at] = (char)(is_build_id ? toupper((unsigned char)name[at]) : name[at]);
    jitlamp_program_options options = directories_quiet_options();
    jitlamp_error error;
    if (is_build_id ? open_by_id(module, &options, &error)
                    : jitlamp_symbolizer_open(name, &options, &module->symbolizer, &error))
        *fault = error;
    return module;
}

void llvm_modules_release(map *modules)
{
    for (size_t at = 0; at < modules->capacity; at++) {
        llvm_module *module = (llvm_module *)(uintptr_t)modules->slots[at].value;
        if (module) {
            variables_release(&module->variables);
            jitlamp_symbolizer_close(module->symbolizer);
        }
        free(module);
    }
    map_release(modules);
}
