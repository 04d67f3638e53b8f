/* Which part of one image stands for which part of the other. */
#ifndef JITLAMP_TOOLS_AUDIT_PAIRING_H
#define JITLAMP_TOOLS_AUDIT_PAIRING_H

#include "tools/audit/image.h"

/* Sets the partners. False when memory has run out. */
bool pair_parts(image images[2]);

#endif
