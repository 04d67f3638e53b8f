-- Takes a snapshot after every few steps of the collector, and from wherever Lua code can run.
-- Usage: phases.lua PATH. Prints how many it took, and how many cycles ended.
local jitlamp = require "jitlamp"
local count, cycles = 0, 0

local function snapshot()
    jitlamp.heap_snapshot(arg[1])
    count = count + 1
end

local weak = setmetatable({}, {__mode = "kv"})
local function litter(round)
    for index = 1, 40 do
        local name = "name" .. round .. "_" .. index
        local class = {__name = name, __index = {[name] = {}}}
        local chunk = load("local " .. name .. " = ... return function() for _ = 1, 99 do "
            .. name .. ".x = 1 end coroutine.yield() end")
        local task = coroutine.create(chunk(setmetatable({}, class)))
        coroutine.resume(task)
        weak[class], weak[name] = task, class
        load("local function broken() return 'constant', function(" .. name)
    end
end

local function finalized()
    if newproxy then
        getmetatable(newproxy(true)).__gc = snapshot
    else
        setmetatable({}, {__gc = snapshot})
    end
end

for round = 1, 3 do
    collectgarbage("stop")
    litter(round)
    finalized()
    finalized()
    if jit then
        local ffi = require "ffi"
        for _ = 1, 3 do ffi.gc(ffi.new("char[?]", 100), snapshot) end
        collectgarbage("setstepmul", 400)
    else
        collectgarbage("incremental", 200, 4, 9)
    end
    repeat
        snapshot()
    until collectgarbage("step", 0)
    cycles = cycles + 1
end
if not jit then
    collectgarbage("generational")
    for round = 4, 6 do litter(round) snapshot() collectgarbage("step") snapshot() end
end

local pieces = {"local a = 'text' local function f(b) ", "return function() return a ", "end end"}
assert(load(function() snapshot() return table.remove(pieces, 1) end))
debug.sethook(snapshot, "crl")
local length = ("text"):gsub("t", snapshot)
debug.sethook()
xpcall(function() return length + {} end, snapshot)
xpcall(function() return weak.none() end, snapshot)
local function overflow() return 1 + overflow() end
coroutine.wrap(function() pcall(overflow) snapshot() end)()
print(count, cycles)
