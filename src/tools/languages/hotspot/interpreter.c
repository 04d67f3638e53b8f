#include "tools/languages/hotspot/interpreter.h"

#include "tools/languages/hotspot/lookahead.h"

enum {
    MOST_CODELETS = 1024, /* there are about 280 */
    LARGEST_CODELET = 1 << 18
};

/* The interpreter is a series of codelets, each with a header. Returns 0 if none has the pc. */
static uint64_t find_codelet(const jvm *jvm, uint64_t pc)
{
    uint64_t codelet = jvm->interpreter.start;
    for (size_t count = 0; count < MOST_CODELETS; count++) {
        uint64_t size = jvm_read(jvm, codelet, CODELET_SIZE);
        if (!size || size > LARGEST_CODELET)
            break;
        if (pc - codelet < size)
            return codelet;
        codelet += size;
    }
    return 0;
}

/* Reads the codelet from its start. One that enters a method has no frame until it makes one, and
 * any that takes a frame down has none from there until it jumps out. */
static interpreter_stage work_out_stage(const jvm *jvm, uint64_t pc)
{
    uint64_t codelet = find_codelet(jvm, pc), alignment = jvm->options.code_alignment;
    if (!codelet || !alignment)
        return STAGE_UNKNOWN;
    hotspot_name name =
        hotspot_read_name(jvm->modules, jvm_read(jvm, codelet, CODELET_DESCRIPTION));
    interpreter_stage stage = strstr(name.text, "method entry") ? STAGE_ENTERING : STAGE_RUNNING;
    uint64_t at = (codelet + jvm_value(jvm, SIZE_OF_CODELET) + alignment - 1) & -alignment;
    while (at < pc) {
        lookahead_event event = lookahead_classify(jvm->process, &at);
        if (event == EVENT_LEAVE)
            stage = STAGE_LEAVING;
        else if (event == EVENT_ENTER ||
                 (event >= EVENT_RETURN && event != EVENT_JUMP && stage == STAGE_LEAVING))
            stage = STAGE_RUNNING;
    }
    return at == pc ? stage : STAGE_UNKNOWN;
}

interpreter_stage interpreter_stage_at(jvm *jvm, uint64_t pc)
{
    interpreter_stage stage = (interpreter_stage)map_get(&jvm->interpreter_stages, pc);
    if (!stage && (stage = work_out_stage(jvm, pc)))
        process_allocated(jvm->process, map_put(&jvm->interpreter_stages, pc, stage));
    return stage;
}

bool interpreter_read_frame(const jvm *jvm, uint64_t frame, uint64_t bytecode, java_method *method,
                            uint32_t *index)
{
    if (!method_read(jvm, jvm_word(jvm, frame, SLOT_METHOD), method) ||
        jvm_word(jvm, frame, SLOT_CACHE) != jvm_read(jvm, method->pool, POOL_CACHE))
        return false;
    if (!range_holds(method->bytecodes, bytecode))
        bytecode = jvm_word(jvm, frame, SLOT_BYTECODE);
    *index = (uint32_t)(bytecode - method->bytecodes.start);
    return method->is_native || range_holds(method->bytecodes, bytecode);
}
