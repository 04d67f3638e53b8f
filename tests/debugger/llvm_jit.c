#include "llvm_jit.h"

#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/IRReader.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] = "define i64 @from_llvm(ptr %chain) uwtable {\n"
                             "  %next = load ptr, ptr %chain\n"
                             "  %rest = getelementptr ptr, ptr %chain, i64 1\n"
                             "  %result = call i64 %next(ptr %rest)\n"
                             "  %sum = add i64 %result, 1\n"
                             "  ret i64 %sum\n"
                             "}\n";

void llvm_jit_forwarder(void *slot)
{
    LLVMLinkInMCJIT();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMMemoryBufferRef text =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(source, strlen(source), "");
    LLVMModuleRef module;
    LLVMExecutionEngineRef engine;
    char *message;
    if (LLVMParseIRInContext(LLVMContextCreate(), text, &module, &message) ||
        LLVMCreateMCJITCompilerForModule(&engine, module, NULL, 0, &message)) {
        fprintf(stderr, "host: %s\n", message);
        exit(2);
    }
    uint64_t address = LLVMGetFunctionAddress(engine, "from_llvm");
    uint8_t jump[] = {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0}; /* mov rax, ...; jmp rax */
    memcpy(jump + 2, &address, sizeof address);
    memcpy(slot, jump, sizeof jump);
}
