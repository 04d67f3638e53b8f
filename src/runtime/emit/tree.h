/* What lies inside one function's entry: scopes, inlined calls, variables and their locations. */
#ifndef JITLAMP_EMIT_TREE_H
#define JITLAMP_EMIT_TREE_H

#include "runtime/code/scopes.h"
#include "runtime/emit/writer_state.h"

typedef struct tree_writer {
    object_writer *writer;
    scope_fields fields;
    size_t origins_used;
    uint32_t depth;      /* of the open entries */
    size_t newest_entry; /* the scope that was opened last, */
    size_t newest_end;   /* and where its children would start */
} tree_writer;

/* Call these in order. The caller writes the function's own entry before tree_finish, at `entry`,
 * as an ABBREV_FRAMED_FUNCTION without children and up to its frame base. */
void tree_begin(tree_writer *tree, object_writer *writer, const uint8_t *packed)
    INTERNAL(tree_begin);

/* One of the ranges that the entry covers, in the order of their offsets. */
void tree_add_piece(tree_writer *tree, const range_node *range, uint32_t offset)
    INTERNAL(tree_add_piece);

void tree_write_origins(tree_writer *tree) INTERNAL(tree_write_origins);
void tree_finish(tree_writer *tree, size_t entry) INTERNAL(tree_finish);

#endif
