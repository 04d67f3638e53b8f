-- Leaks in one way, and takes a snapshot after each of two rounds.
-- Usage: leaks.lua KIND COUNT FIRST_PATH SECOND_PATH
local jitlamp = require "jitlamp"

local Order = {}
Order.__index = Order

local function new_order(id)
    return setmetatable({id = id, note = ("order %d "):format(id):rep(10)}, Order)
end

local app = {}
package.loaded.app = app
local kinds = {}

function kinds.cache(id)
    app.cache = app.cache or {}
    app.cache["key" .. id] = new_order(id)
end

do
    local listeners = {}
    function kinds.listeners(id)
        local order = new_order(id)
        listeners[#listeners + 1] = function() return order end
    end
end

function kinds.chain(id)
    local order = new_order(id)
    order.previous, app.history = app.history, order
end

local collector = coroutine.wrap(function(id)
    local backlog = {}
    while true do
        backlog[#backlog + 1] = new_order(id)
        id = coroutine.yield()
    end
end)
kinds.local_of_a_coroutine = collector

local function worker(id) -- worker
    local order = new_order(id)
    coroutine.yield()
    return order
end

function kinds.coroutines(id)
    local task = coroutine.create(worker)
    coroutine.resume(task, id)
    app.waiting = app.waiting or {}
    app.waiting[task] = true
end

-- As C code does that forgets luaL_unref.
function kinds.registry(id)
    local registry = debug.getregistry()
    registry.references = registry.references or {}
    table.insert(registry.references, new_order(id))
end

-- Each value refers to its weak key. Only LuaJIT keeps such an entry.
function kinds.weak_keys(id)
    app.owners = app.owners or setmetatable({}, {__mode = "k"})
    local order = new_order(id)
    order.owner = {}
    app.owners[order.owner] = order
end

-- Data that is meant to stay.
app.settings = {}
for index = 1, 200 do app.settings["name" .. index] = {index} end

local count = tonumber(arg[2])
for round = 1, 2 do
    for id = 1, count do kinds[arg[1]](round * count + id) end
    collectgarbage()
    jitlamp.heap_snapshot(arg[2 + round])
end
