/* Calls the compiled code, and prints the frames that the C++ runtime's unwinder finds in it. */
#include "support/described.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unwind.h>

described_code enter;
long entered(long result);

long entered(long result)
{
    return result;
}

static _Unwind_Reason_Code print_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    Dl_info found;
    if (dladdr((void *)_Unwind_GetIP(context), &found) && found.dli_sname)
        printf("%s ", found.dli_sname);
    return _URC_NO_REASON;
}

static void stopped(void)
{
    _Unwind_Backtrace(print_frame, NULL);
}

int main(void)
{
    puts(described_call(enter, stopped) ? "done" : "wrong");
    return 0;
}
