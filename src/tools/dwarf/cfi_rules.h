/* How to get a caller's registers at one address. The CFA (canonical frame address) is the value
 * that the stack pointer had before the call, and most other rules count from it. */
#ifndef JITLAMP_TOOLS_DWARF_CFI_RULES_H
#define JITLAMP_TOOLS_DWARF_CFI_RULES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Registers with higher DWARF numbers hold no addresses, so their rules are dropped. */
    CFI_REGISTERS = 32
};

typedef enum rule_kind {
    RULE_SAME,          /* the register still has the caller's value */
    RULE_LOST,          /* DWARF's "undefined"; for the return address, there is no caller */
    RULE_FROM_CFA,      /* the CFA plus `offset` */
    RULE_FROM_REGISTER, /* `reg` plus `offset` */
    RULE_EXPRESSION,
    RULE_UNSPECIFIED /* the table is silent, so the calling convention decides */
} rule_kind;

typedef struct register_rule {
    uint8_t kind;
    bool is_in_memory; /* the result is the value's address */
    uint16_t reg;
    uint32_t expression_size;
    union {
        uint64_t offset;
        const uint8_t *expression; /* within the table's bytes */
    };
} register_rule;

typedef struct cfi_rules {
    register_rule cfa;
    register_rule registers[CFI_REGISTERS];
    bool is_signal; /* the caller was interrupted, and made no call */
} cfi_rules;

/* The frame that rules are applied to. A callback is false if it cannot give the value. */
typedef struct cfi_frame {
    bool (*read_register)(void *context, uint64_t number, uint64_t *value);
    /* Reads an unsigned number of 1 to 8 bytes, in the target's byte order. */
    bool (*read_memory)(void *context, uint64_t address, unsigned size, uint64_t *value);
    void *context;
    uint64_t bias; /* of the loaded file, for DW_OP_addr */
    uint8_t address_size;
    bool is_big_endian;
} cfi_frame;

typedef enum cfi_value_status {
    CFI_VALUE_KNOWN,
    CFI_VALUE_UNREADABLE, /* the memory at `address` */
    CFI_VALUE_UNKNOWN     /* a register is lost, or an expression is bad or runs too long */
} cfi_value_status;

typedef struct cfi_value {
    cfi_value_status status;
    uint64_t value;
    uint64_t address; /* of the last memory that was read, or 0 */
} cfi_value;

cfi_value cfi_evaluate_cfa(const register_rule *rule, const cfi_frame *frame);

/* The value that register `number`, whose rule is `rule`, had in the caller. */
cfi_value cfi_evaluate_register(const register_rule *rule, unsigned number, uint64_t cfa,
                                const cfi_frame *frame);

#endif
