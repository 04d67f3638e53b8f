/* Instructions by which parts of LuaJIT's interpreter for x86-64 are found. It is written in
 * assembly, so every compiler gives the same bytes. r14 points to its dispatch table. */
#ifndef JITLAMP_FORMAT_LUAJIT_X86_64_H
#define JITLAMP_FORMAT_LUAJIT_X86_64_H

/* push r13; push r12; push r11; push r10; push r9; push r8; push rdi; push rsi; push rbp;
 * lea rbp, [rsp + 88] */
#define LUAJIT_EXIT_HANDLER                                                                        \
    "\x41\x55\x41\x54\x41\x53\x41\x52\x41\x51\x41\x50\x57\x56\x55\x48\x8d\x6c\x24\x58"
/* push rbx; push r15; push r14; sub rsp, 40. All but a callback have `push rbp` before it. */
#define LUAJIT_PROLOGUE "\x53\x41\x57\x41\x56\x48\x83\xec\x28"
/* add rsp, 40; pop r14; pop r15; pop rbx; pop rbp */
#define LUAJIT_EPILOGUE "\x48\x83\xc4\x28\x41\x5e\x41\x5f\x5b\x5d"
/* sub rsp, 16; mov [rsp + 16], r12; mov [rsp + 8], r13; jmp rax */
#define LUAJIT_TRACE_ENTRY "\x48\x83\xec\x10\x4c\x89\x64\x24\x10\x4c\x89\x6c\x24\x08\xff\xe0"
/* movabs rax, INT64_MAX, with which the first of the helpers after the exit handler begins */
#define LUAJIT_FIRST_HELPER "\x48\xb8\xff\xff\xff\xff\xff\xff\xff\x7f"
/* mov r14, [rbp + global]; add r14, and then the dispatch table's offset from the global state */
#define LUAJIT_ADDS_DISPATCH "\x4c\x8b\x75\x10\x49\x81\xc6"

#endif
