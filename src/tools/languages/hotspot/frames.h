/* One frame in HotSpot's code cache: what it runs, and where its caller is. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_FRAMES_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_FRAMES_H

#include "tools/languages/hotspot/nmethods.h"

/* Where Java's frames go on, beneath native code. All zeros if they do not. */
typedef struct frame_anchor {
    uint64_t pc;
    uint64_t stack_pointer;
    uint64_t frame_pointer; /* 0 if the frame is not the interpreter's */
} frame_anchor;

typedef enum frame_kind {
    FRAME_STUB,
    FRAME_BEGUN, /* the interpreter is making it */
    FRAME_INTERPRETED,
    FRAME_COMPILED,
    FRAME_ENTRY,  /* through which native code called Java */
    FRAME_BARRIER /* to which a virtual thread returns when its next frames are on the heap */
} frame_kind;

typedef struct java_frame {
    /* These are given. */
    registers registers;
    hotspot_blob blob;
    bool is_interrupted;
    bool is_anchored;    /* the registers are an anchor's, so the frame is complete */
    bool follows_method; /* its callee is a Java method */
    uint64_t thread;     /* HotSpot's record of the thread; 0 if it is unknown */

    /* These are found. */
    frame_kind kind;
    uint64_t method;     /* of FRAME_BEGUN */
    pc_record record;    /* of FRAME_COMPILED */
    frame_anchor anchor; /* of FRAME_ENTRY */
    registers caller;
} java_frame;

static inline bool java_frame_is_method(const java_frame *frame)
{
    return frame->kind == FRAME_BEGUN || frame->kind == FRAME_INTERPRETED ||
           frame->kind == FRAME_COMPILED;
}

/* False if there is no caller that can be believed. The kind is then found all the same. */
bool java_frame_unwind(jvm *jvm, java_frame *frame);

frame_anchor frame_anchor_read(const jvm *jvm, uint64_t address);

#endif
