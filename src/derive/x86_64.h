/* From bytes to ops. */
#ifndef JITLAMP_DERIVE_X86_64_H
#define JITLAMP_DERIVE_X86_64_H

#include "derive/op.h"

#include <Zydis/Zydis.h>

void x86_64_init(ZydisDecoder *decoder);

/* Bytes that do not decode give an OP_UNDECODABLE of one byte. */
void x86_64_decode(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count, op *op);

/* The same, through Zydis alone. */
op x86_64_decode_any(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count);

/* From a general register's number in an instruction to DWARF's. */
extern const uint8_t x86_64_general[GENERAL_COUNT];

#endif
