-- Crashes in compiled code, after the traces before it were flushed.
-- Usage: crash.lua load|call|side
local ffi = require "ffi"
ffi.cdef "size_t strlen(const char *)"

local text = ffi.new("char[8]")
local pointers = ffi.new("char *[1000]")
for index = 0, 999 do pointers[index] = index == 900 and ffi.cast("char *", 8) or text end

local function measure(pointer) -- measure
    local scale = 2
    local length = ffi.C.strlen(pointer) -- strlen
    return tonumber(length) * scale
end

local ways = {}

function ways.load(count, from)
    local total = 0
    for index = 0, count do
        local place = index + 0
        total = total + from[place][0] -- load
    end
    return total
end

function ways.call(count, from)
    local total = 0
    for index = 0, count do
        total = total + measure(from[index]) -- call
    end
    return total
end

function ways.side(count, from)
    local total = 0
    for index = 0, count do
        if index < 500 then
            total = total + index
        else
            total = total - measure(from[index]) -- side
        end
    end
    return total
end

for _, way in pairs(ways) do way(800, pointers) end
jit.flush()
ways[arg[1]](999, pointers)
