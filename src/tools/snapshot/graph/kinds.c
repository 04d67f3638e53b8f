#include "tools/snapshot/graph/kinds.h"

const char *const node_kind_names[NODE_OTHER] = {"hidden",
                                                 "array",
                                                 "string",
                                                 "object",
                                                 "code",
                                                 "closure",
                                                 "regexp",
                                                 "number",
                                                 "native",
                                                 "synthetic",
                                                 "concatenated string",
                                                 "sliced string",
                                                 "symbol",
                                                 "bigint",
                                                 "object shape"};
const char *const edge_kind_names[EDGE_OTHER] = {"context", "element",  "property", "internal",
                                                 "hidden",  "shortcut", "weak",     "invisible"};
