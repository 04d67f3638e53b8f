/* Finding the parts, pieces and references of an image that is open. */
#ifndef JITLAMP_TOOLS_AUDIT_IMAGE_BUILD_H
#define JITLAMP_TOOLS_AUDIT_IMAGE_BUILD_H

#include "tools/audit/image.h"

/* Without `uses_symbols`, only dynamic symbols are looked at. */
jitlamp_status image_build(image *image, bool uses_symbols, jitlamp_error *error);

#endif
