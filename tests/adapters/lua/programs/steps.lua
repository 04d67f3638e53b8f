-- For steps.py: compiles a workload, lists its traces in $TRACES, and runs it again after a call
-- of getppid. Usage: steps.lua WORKLOAD COUNT
local ffi, util = require "ffi", require "jit.util"
ffi.cdef "int getppid(void)"
local work = require("workloads")[arg[1]]
local listing = assert(io.open(os.getenv("TRACES"), "w"))
work(300)
jit.flush()
work(1000)
jit.off()
for number = 1, 1000 do
    local code, address = util.tracemc(number)
    if code then listing:write(("%d %d\n"):format(address, #code)) end
end
listing:close()
ffi.C.getppid()
work(tonumber(arg[2]))
