-- Spends its time entering traces, calling LuaJIT's helpers from them, and leaving them.
jit.opt.start("maxside=0", "hotexit=2000000000")
local keys = {a = 1, b = 2, c = 3}
local function work(count)
    local found = 0
    for number = 1, count do
        if number % 4 == 3 then found = found + 1 end
        found = found + (next(keys) and number / 3) % 1.5
    end
    return found
end
local resume = coroutine.wrap(function() while true do coroutine.yield() end end)
jit.off(true)
jit.on(work)
for _ = 1, 2e6 do work(8) resume() end
