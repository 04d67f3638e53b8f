-- Takes a snapshot of a heap that is deep, cyclic and full of traps. Usage: hostile.lua PATH DEPTH
local jitlamp = require "jitlamp"
local depth, sprung = tonumber(arg[2]), 0

local function trap() sprung = sprung + 1 end
local traps = {}
for name in ("index newindex len eq lt call concat tostring pairs gc close"):gmatch("%a+") do
    traps["__" .. name] = trap
end
setmetatable(traps, traps)

local Link = {}
local first = setmetatable({}, Link)
local last = first
for _ = 2, depth do last = setmetatable({next = last}, Link) end
first.next = last

local odd = setmetatable({["\0\255\"\n"] = "\0\255", [("k"):rep(5000)] = ("v"):rep(5000)}, traps)
rawset(odd, odd, odd)
local bad_modes = {setmetatable({{}}, {__mode = 1, __name = {}}), setmetatable({}, {__name = "\0"})}
local stripped = load(string.dump(function(a) return function() return a end end, true))({})
local failed = coroutine.create(function(kept) return kept.x.y end)
coroutine.resume(failed, {})
local finished = coroutine.create(function() end)
coroutine.resume(finished)

-- Garbage with finalizers, which any step of the collector could run.
local function litter()
    if newproxy then getmetatable(newproxy(true)).__gc = trap else setmetatable({}, traps) end
end

local options = setmetatable({}, traps)
local function descend(levels)
    if levels > 0 then return descend(levels - 1) + 1 end
    collectgarbage("stop")
    for _ = 1, 1000 do litter() end
    local before = collectgarbage("count")
    collectgarbage("restart")
    jitlamp.heap_snapshot(arg[1], options)
    assert(sprung == 0, "a metamethod ran")
    assert(collectgarbage("count") >= before, "the collector ran")
    return 0
end
descend(5000)
assert(odd and bad_modes and stripped and failed and finished and last)
