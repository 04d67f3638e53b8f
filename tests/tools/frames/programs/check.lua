-- luacheck at work on its own parser, stopped by a hook. Its own traceback is the judge.
local LUACHECK = "/usr/share/lua/5.1/"
package.path = package.path .. ";" .. LUACHECK .. "?.lua;" .. LUACHECK .. "?/init.lua"
dofile((arg[0]:gsub("check.lua$", "judge.lua")))
local luacheck = require("luacheck")
local source = assert(io.open(LUACHECK .. "luacheck/parser.lua")):read("*a")

local function hook()
    judged()
    debug.sethook(hook, "", math.random(1000, 100000))
end

print("ready")
io.flush()
if not os.getenv("UNJUDGED") then
    debug.sethook(hook, "", 1000)
end
while true do
    luacheck.check_strings({source})
end
