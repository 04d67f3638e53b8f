-- Compiles, flushes and collects traces, and checks that each has its own name at every step.
-- Returns the address of one that is left.
require "jitlamp"
local util, registry = require "jit.util", require "registry"
local title, address = "thread" .. (arg[2] or ""), nil

local function check(number)
    local code, start = util.tracemc(number)
    for _, offset in ipairs {0, #code - 1} do
        local found = registry.lookup(start + offset)
        assert(found.entry == start and found.name:match("^TRACE_(%d+)@") == tostring(number))
    end
    address = start
    return registry.lookup(start)
end
jit.off(check)

local newest
jit.attach(function(event, number) if event == "stop" then newest = number end end, "trace")
jit.off(true)
jit.opt.start("maxtrace=20")
for round = 1, 200 do
    newest = nil
    local name = title .. "_" .. round
    local loop = loadstring(("\n"):rep(round) .. "for _ = 1, 500 do end", "=" .. name)
    loop()
    local place = check(newest)[1]
    assert(place.file == name and place.line == round + 1, place.file .. ":" .. place.line)
    if round % 70 == 0 then collectgarbage() end
end
return address
