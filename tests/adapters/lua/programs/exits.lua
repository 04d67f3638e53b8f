-- For exits.py: after a call of getppid, enters a trace, calls a helper from it, and leaves it.
local ffi = require "ffi"
ffi.cdef "int getppid(void); int getuid(void);"
jit.opt.start("maxside=0", "hotexit=2000000000")
local function work(count)
    local found = 0
    for number = 1, count do
        if next({number}) and number % 100 == 3 then found = found + 1 end
        found = found + (number / 3) % 1.5
    end
    return found
end
work(1000)
local before, after = ffi.C.getppid, ffi.C.getuid
before()
work(4)
after()
