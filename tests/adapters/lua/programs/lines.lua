-- Prints the lines of a workload, once each. Usage: lines.lua WORKLOAD COUNT run|described
--   run        those that the interpreter runs, and the first of each function that it calls
--   described  those that the traces' descriptions have, call sites too
local work, count = require("workloads")[arg[1]], tonumber(arg[2])
local seen = {}

local function note(file, line)
    if not file:find("lines.lua$") then seen[file:gsub("^[@=]", "") .. ":" .. line] = true end
end

local function list_run()
    jit.off()
    local lines = {}
    debug.sethook(function(_, line)
        local info = debug.getinfo(2, "S")
        lines[info.source] = lines[info.source] or {}
        lines[info.source][line or info.linedefined] = true
    end, "cl")
    work(count)
    debug.sethook()
    for file, numbers in pairs(lines) do
        for line in pairs(numbers) do note(file, line) end
    end
end

local function list_described()
    local util, registry = require "jit.util", require "registry"
    work(count)
    jit.off()
    for number = 1, 1000 do
        local code, address = util.tracemc(number)
        for offset = 0, code and #code - 1 or -1, 3 do
            for _, place in ipairs(assert(registry.lookup(address + offset))) do
                note(place.file, place.line)
            end
        end
    end
end

(arg[3] == "run" and list_run or list_described)()
for place in pairs(seen) do print(place) end
