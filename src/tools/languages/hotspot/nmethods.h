/* What HotSpot records of a compiled method, which it calls an nmethod. Each call and each poll for
 * a safepoint has a record (a PcDesc), which leads to a chain of scopes: one for each inlined call,
 * and last the method itself. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_NMETHODS_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_NMETHODS_H

#include "tools/languages/hotspot/jvm.h"

typedef struct pc_record {
    uint32_t scope; /* the offset of the innermost; 0 if there is none */
    bool is_exact;
    uint64_t pc; /* that it is the record of, if it is exact */
} pc_record;

typedef struct scope {
    uint64_t method;
    uint32_t bytecode_index;
    uint32_t caller; /* the offset of the next scope, or 0 */
} scope;

/* The record at a pc, or else the next, or else the last. */
pc_record nmethod_find_record(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc);

/* The same with no use of the call sites that walks remember. */
pc_record nmethod_search_records(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc);

/* False if it is damaged. A caller's offset is always the lower, so a chain of them ends. */
bool nmethod_read_scope(const jvm *jvm, const hotspot_blob *nmethod, uint32_t offset, scope *scope);

/* To deoptimize a frame, HotSpot makes its callee return to a handler. */
bool nmethod_is_deopt_handler(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc);

/* The pc at which a frame stands, even if it has been marked for deoptimization. */
uint64_t nmethod_original_pc(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc,
                             uint64_t top);

#endif
