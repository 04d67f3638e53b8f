/* The steps of image_build, in order. One that returns a bool is false when memory has run out. */
#ifndef JITLAMP_TOOLS_AUDIT_IMAGE_STEPS_H
#define JITLAMP_TOOLS_AUDIT_IMAGE_STEPS_H

#include "tools/audit/image.h"

jitlamp_status image_read_relocations(image *image, jitlamp_error *error);
jitlamp_status image_list_parts(image *image, jitlamp_error *error);
bool image_decode(image *image);
bool image_guess_pointers(image *image);
void image_follow_plt(image *image);
jitlamp_status image_read_unwinding(image *image, jitlamp_error *error);
bool image_cut_pieces(image *image);
bool image_read_tables(image *image);
bool image_adopt_orphans(image *image);

/* If a reference leads to a stub of the PLT, this leads it on to the function. The first
 * `sorted_count` of the image's references are in order. */
void image_follow_stub(const image *image, size_t sorted_count, reference *reference);

#endif
