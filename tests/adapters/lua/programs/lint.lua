-- Runs Debian's luacheck on the arguments, and takes a snapshot as it is about to exit.
-- Usage: lint.lua PATH ARGUMENT...
local jitlamp = require "jitlamp"
local path = table.remove(arg, 1)
local exit = os.exit
rawset(os, "exit", function(status)
    for _ = 1, 4 do collectgarbage() end
    local bytes = collectgarbage("count") * 1024
    jitlamp.heap_snapshot(path)
    print(("%d"):format(bytes))
    exit(status)
end)
require "luacheck.main"
