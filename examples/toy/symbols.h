/* One symbol for each distinct name. It holds what the name means now, so that the compiler finds
 * a function or a variable with one hash and no search. */
#ifndef TOY_SYMBOLS_H
#define TOY_SYMBOLS_H

#include <stddef.h>

typedef struct symbol {
    size_t function; /* 1 + its index among the program's functions, or 0 */
    size_t variable; /* 1 + its index among the variables in scope, or 0 */
    char name[];
} symbol;

/* Starts as all zeros. */
typedef struct symbol_table {
    symbol **slots;
    size_t count, capacity;
} symbol_table;

symbol *symbols_intern(symbol_table *table, const char *name, size_t length);
void symbols_release(symbol_table *table);

#endif
