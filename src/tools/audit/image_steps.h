/* The steps of image_build, in order. One that returns a bool is false when memory has run out. */
#ifndef JITLAMP_TOOLS_AUDIT_IMAGE_STEPS_H
#define JITLAMP_TOOLS_AUDIT_IMAGE_STEPS_H

#include "tools/audit/image.h"

jitlamp_status image_read_relocations(image *image, jitlamp_error *error);
jitlamp_status image_list_parts(image *image, jitlamp_error *error);
bool image_decode(image *image);
bool image_guess_pointers(image *image);
void image_follow_plt(image *image);
bool image_cut_pieces(image *image);
bool image_read_tables(image *image);
bool image_adopt_orphans(image *image);

/* Among the first `count`, which are sorted. NULL if there is none. */
reference *image_reference_at(const image *image, size_t count, uint64_t address);

/* Whether a number is an address of code or data in a file that cannot move. */
bool image_may_point_to(const image *image, uint64_t number);

#endif
