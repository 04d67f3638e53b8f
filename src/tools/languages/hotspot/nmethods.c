#include "tools/languages/hotspot/nmethods.h"

#include "tools/languages/hotspot/sites.h"

/* In older JDKs the tables follow the code, and some fields are addresses and not offsets. */
static uint64_t address_in(const jvm *jvm, const hotspot_blob *nmethod, uint64_t base,
                           hotspot_field field)
{
    return (jvm->layout.fields[field].size == WORD ? 0 : base) +
           jvm_read(jvm, nmethod->address, field);
}

static uint64_t table_address(const jvm *jvm, const hotspot_blob *nmethod, hotspot_field field)
{
    uint64_t base = jvm_has(jvm, NMETHOD_IMMUTABLE_DATA)
                        ? jvm_read(jvm, nmethod->address, NMETHOD_IMMUTABLE_DATA)
                        : nmethod->address;
    return address_in(jvm, nmethod, base, field);
}

static uint64_t metadata_address(const jvm *jvm, const hotspot_blob *nmethod)
{
    if (!jvm_has(jvm, BLOB_MUTABLE_DATA))
        return address_in(jvm, nmethod, nmethod->address, NMETHOD_METADATA_OFFSET);
    return address_in(jvm, nmethod, jvm_read(jvm, nmethod->address, BLOB_MUTABLE_DATA),
                      BLOB_RELOCATION_SIZE);
}

/* The records are in order of pc, between some that only mark the ends and have no scope. */
pc_record nmethod_search_records(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc)
{
    uint64_t start = table_address(jvm, nmethod, NMETHOD_RECORDS_OFFSET);
    uint64_t end = table_address(jvm, nmethod,
                                 jvm_has(jvm, NMETHOD_IMMUTABLE_DATA) ? NMETHOD_SCOPES
                                                                      : NMETHOD_RECORDS_END_OFFSET);
    uint64_t size = jvm_value(jvm, SIZE_OF_RECORD), low = 0;
    int64_t wanted = (int64_t)(pc - nmethod->code_start);
    if (nmethod->is_native_method || end <= start || !size)
        return (pc_record){0};
    for (uint64_t high = (end - start) / size - 1; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((int32_t)jvm_read(jvm, start + middle * size, RECORD_PC_OFFSET) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t record = start + low * size;
    uint32_t scope = (uint32_t)jvm_read(jvm, record, RECORD_SCOPE_OFFSET);
    if (!scope && low)
        return (pc_record){(uint32_t)jvm_read(jvm, record - size, RECORD_SCOPE_OFFSET), false, 0};
    return (pc_record){scope, scope && (int32_t)jvm_read(jvm, record, RECORD_PC_OFFSET) == wanted,
                       pc};
}

pc_record nmethod_find_record(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc)
{
    const call_site *known = call_site_find(jvm, nmethod, pc);
    return known ? (pc_record){known->scope, true, pc} : nmethod_search_records(jvm, nmethod, pc);
}

/* A method is given by its number in a table, from 1, and a bytecode by its index plus 1. An index
 * of -1 means the method's entry. */
bool nmethod_read_scope(const jvm *jvm, const hotspot_blob *nmethod, uint32_t offset, scope *scope)
{
    uint8_t room[15];
    cursor stream = process_read_some(
        jvm->process, table_address(jvm, nmethod, NMETHOD_SCOPES) + offset, room, sizeof room);
    scope->caller = jvm_take_number(jvm, &stream);
    uint32_t method = jvm_take_number(jvm, &stream), index = jvm_take_number(jvm, &stream);
    scope->method = jvm_word(jvm, metadata_address(jvm, nmethod), (int64_t)method - 1);
    scope->bytecode_index = index ? index - 1 : 0;
    return !stream.fault && method && scope->caller < offset &&
           (scope->caller || scope->method == jvm_read(jvm, nmethod->address, NMETHOD_METHOD));
}

bool nmethod_is_deopt_handler(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc)
{
    return !nmethod->is_native_method &&
           (pc == address_in(jvm, nmethod, nmethod->address, NMETHOD_DEOPT_HANDLER) ||
            pc == address_in(jvm, nmethod, nmethod->address, NMETHOD_HANDLE_DEOPT_HANDLER));
}

uint64_t nmethod_original_pc(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc, uint64_t top)
{
    return nmethod_is_deopt_handler(jvm, nmethod, pc)
               ? read_pointer(jvm->process,
                              address_in(jvm, nmethod, top, NMETHOD_ORIGINAL_PC_OFFSET))
               : pc;
}
