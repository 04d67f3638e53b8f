-- Holds a string in each way that Lua has. Its text says how. Usage: references.lua PATH
local jitlamp = require "jitlamp"
collectgarbage("stop")

local function held(how) return "held " .. how end
local function box(how) return {held(how)} end

local Point = {}
Point.__index = Point

local sample = {
    held "element",
    field = held "field",
    [held "key"] = true,
    ["some " .. "data"] = held "data",
    [-1] = held "negative", [1.5] = held "float", [true] = held "boolean",
    [2 ^ 40] = held "huge",
    [box "object key"] = held "object value",
    instance = setmetatable({}, Point),
    inheritor = setmetatable({}, {__index = Point}),
    named = setmetatable({}, {__name = "My Class", extra = held "metatable"}),
    record = {y = 1, x = 2},
    file = io.stdout,
    kept = box "kept",
    values = setmetatable({box "weak value", held "in a weak table"}, {__mode = "v"}),
    keys = setmetatable({[box "weak key"] = box "of a dead key"}, {__mode = "k"}),
}
sample.keys[sample.kept] = box "of a live key"
package.loaded.sample = sample
debug.getregistry().entry = held "registry"
debug.setmetatable(0, {held "type"})

local function capture(captured)
    return function() return captured end -- closure
end
sample.closure = capture(held "upvalue")

local function pause(parameter, ...)
    do local ended = held "ended" assert(ended) end
    local inner = held "inner"
    coroutine.yield()
    return parameter, inner, ...
end

local lookup = setmetatable({}, {__index = function()
    return (pause(held "parameter", held "extra"))
end})

local function body() -- body
    local outer = held "outer"
    for _, item in ipairs({held "loop"}) do
        pcall(function()
            local caller = held "below a metamethod"
            return caller, lookup.anything
        end)
        assert(item and outer)
    end
end
sample.paused = coroutine.create(body)
assert(coroutine.resume(sample.paused))
sample.fresh = coroutine.create(body)

local main_local = held "main"
local function hook()
    debug.sethook()
    xpcall(function(failed) return failed.x.y end, function()
        jitlamp.heap_snapshot(arg[1], {omit_strings = arg[2] == "omit"})
    end, held "below an error")
end

coroutine.wrap(function()
    local running = held "running"
    string.gsub("a", "a", function()
        local hooked = held "below a hook"
        debug.sethook(hook, "l")
        assert(hooked)
    end)
    assert(running)
end)()
assert(main_local)
