-- Puts data everywhere that a snapshot takes a name from. Usage: secrets.lua PATH [omit]
collectgarbage("stop")

local function secret(what) return table.concat({"secret", what}, "_") end

local list, sparse = {}, {}
for index = 1, 600 do list[index], sparse[index] = {}, true end
sparse[777] = {} -- in the array, which has room for 1,024

local registered = {}
debug.getregistry()[secret "registered"] = registered

local suspended = coroutine.wrap(load("local " .. secret "local" .. " = {}; coroutine.yield()"))
suspended()

local handle = io.tmpfile()
handle:close()
debug.setmetatable(handle, {__name = secret "userdata"})

local has_ffi, ffi = pcall(require, "ffi")
local c_data = {}
if has_ffi then
    ffi.cdef("struct point { int x; }; struct " .. secret "tag" .. " { int x; };")
    c_data = {ffi.new("struct point"), ffi.new("struct " .. secret "tag")}
end

package.loaded.sample = {
    list, sparse,
    {[4111111111111111] = {}, [987654321] = {}, [-987654322] = {}, [9876.5] = {}, [true] = {}},
    {[secret "key"] = {}},
    setmetatable({}, {_name = secret "name"}),
    setmetatable({}, registered),
    load("return {" .. secret "loaded" .. " = {}}")(),
    load("return {" .. secret "parsed" .. " = {}}", "=" .. secret "chunk")(),
    load("return function() end", "=" .. secret "chunk")(),
    load(("local X = {}; return function() return X end"):gsub("X", secret "upvalue"), nil)(),
    suspended, handle, c_data,
    setmetatable({}, {__name = "Account"}),
    {balance = 1},
}
require("jitlamp").heap_snapshot(arg[1], {omit_strings = arg[2] == "omit"})
