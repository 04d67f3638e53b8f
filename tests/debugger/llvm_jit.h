#ifndef JITLAMP_TESTS_LLVM_JIT_H
#define JITLAMP_TESTS_LLVM_JIT_H

/* Has LLVM's MCJIT compile "from_llvm", a link that passes the chain on, and puts a jump to it at
 * `slot`. */
void llvm_jit_forwarder(void *slot);

#endif
