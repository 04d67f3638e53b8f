/* One state's traces in jitlamp's registry. */
#ifndef JITLAMP_LUA_LUAJIT_TRACES_H
#define JITLAMP_LUA_LUAJIT_TRACES_H

#include "luajit/interpreter.h"

typedef struct traces traces;

traces *traces_create(const interpreter *interpreter); /* NULL if memory lacks */
void traces_destroy(traces *traces);                   /* removes them all; takes NULL */

/* A trace that cannot be registered runs without a name. */
void traces_add(traces *traces, const global *global, const trace *trace);
void traces_remove_all(traces *traces);

#endif
