-- Fills the heap with one kind of thing, and prints the collector's count at a snapshot.
-- Usage: mixture.lua KIND COUNT PATH
local jitlamp = require "jitlamp"
local kinds, kept = {}, {}

function kinds.nothing() end
function kinds.records(index) return {id = index, name = "n" .. index, {1, 2, 3}} end
function kinds.strings(index) return ("x"):rep(index % 100) .. index end
function kinds.closures(index) return function() return index, kept end end

function kinds.code(index)
    return load("local a = " .. index .. " return function() return a end")
end

function kinds.emptied(index)
    local emptied = {1, 2}
    for slot = 1, index % 50 do emptied[slot], emptied[-slot] = slot, slot end
    for slot = index % 50, 3, -1 do emptied[slot], emptied[-slot] = nil, nil end
    return #emptied and emptied
end

function kinds.coroutines(index)
    local function descend(depth) return depth > 0 and (descend(depth - 1)) or coroutine.yield() end
    local task = coroutine.wrap(descend)
    task(index % 20)
    return task
end

function kinds.native(index)
    if not jit then return ("a b"):gmatch("%a") end
    local ffi, buffer = require "ffi", require "string.buffer"
    return {ffi.new("double[?]", index % 40), ffi.new("int64_t", index), ffi.new("char[100]"),
            ffi.new("const char *"), buffer.new(index % 900), buffer.new():set("text" .. index)}
end

for index = 1, tonumber(arg[2]) do kept[index] = kinds[arg[1]](index) end
for _ = 1, 8 do collectgarbage() end
local bytes = collectgarbage("count") * 1024
jitlamp.heap_snapshot(arg[3])
print(("%d"):format(bytes))
