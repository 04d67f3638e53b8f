-- waiting.lua SCENE [MODULE NATIVE] waits, spins or crashes in one scene.
local scene, module, library = ...
if module then
    assert(package.loadlib(module, "open_native"))()
end
local scenes = {}

local function announce()
    io.write("ready\n")
    io.flush()
end

local function wait()
    announce()
    io.read() -- waits
end

local function called_back()
    wait()
end

function scenes.wait()
    wait() -- plainly
end

function scenes.callback()
    native.call_back(function() called_back() end)
end

function scenes.coroutines()
    local function inner()
        native.call_in(native.main, function() called_back() end)
    end
    local function outer()
        assert(coroutine.resume(coroutine.create(function() inner() end)))
    end
    local function resumed()
        coroutine.yield()
        outer()
    end
    local first = coroutine.wrap(function() assert(pcall(function() resumed() end)) end)
    first()
    first()
end

function scenes.coroutine()
    local thread = coroutine.create(function()
        io.write("ready ", tostring(coroutine.running()), "\n")
        io.flush()
        io.read()
    end)
    coroutine.resume(thread)
end

function scenes.addresses()
    io.write("ready ", tostring(called_back), " ", tostring(native.main), " ")
    called_back()
end

function scenes.names()
    local chunk = "local wait = ... local t = {} t['größe\\255\\27[2J'] = function() wait() end "
        .. "t['größe\\255\\27[2J']()"
    assert(load(chunk, "@dir\255/\27[2J.lua"))(wait)
end

function scenes.deep()
    local function deep(left)
        if left == 0 then wait() else deep(left - 1) end
    end
    deep(10000)
end

function scenes.crash()
    native.store(nil) -- crashes
end

function scenes.spin()
    announce()
    local sum = 0
    while true do sum = sum + 1 end -- spins
end

-- Each kind of call, with Lua's own traceback as the judge.
function scenes.judged()
    dofile((arg[0]:gsub("waiting.lua$", "judge.lua")))
    announce()
    local function stop()
        -- Newer LuaJITs run a finalizer in a coroutine of their own.
        judged(jit and coroutine.running() and native.main or nil)
        return 1
    end
    local function tail() return stop() end
    local function spread(...) stop() return ... end
    local meta = {}
    for _, event in ipairs({"index", "newindex", "call", "add", "sub", "mod", "pow", "unm",
                            "concat", "lt", "le", "eq"}) do
        meta["__" .. event] = stop
    end
    local object, other = setmetatable({method = stop}, meta), setmetatable({}, meta)
    function exported() stop() end
    local alias, key = exported, "method"
    local calls = {
        function() tail() end, function() spread(1, 2, 3) end, function() object:method() end,
        function() object[key]() end, function() alias() end, function() exported() end,
        function() pcall(spread, 1) end, function() xpcall(error, stop) end,
        function() xpcall(function() return nil + 1 end, stop) end,
        function() for _ in stop do break end end, -- luacheck: ignore 512
        function() ("a"):gsub(".", stop) end,
        function() (key and stop or tail)() end, function() load("judged()\nreturn")() end,
        function() return object.absent end, function() object.absent = 1 end,
        function() object() end, function() return object + 1 end, function() return 1 - object end,
        function() return object % other end, function() return object ^ 2 end,
        function() return -object end, function() return object .. "" end,
        function() return object < other end, function() return object <= other end,
        function() return object == other end,
        function()
            local finalized = jit and newproxy(true) or setmetatable({}, {__gc = stop})
            getmetatable(finalized).__gc = stop
            finalized = nil -- luacheck: ignore 311
            collectgarbage()
        end,
        function()
            coroutine.wrap(function()
                local outer = coroutine.running()
                coroutine.resume(coroutine.create(function() judged(outer, native.main) end))
            end)()
        end}
    while true do
        for index = 1, #calls do
            calls[index]()
        end
    end
end

local function foreign()
    local ffi = require("ffi")
    ffi.cdef([[void call_back(void (*)(void)); void store(int *);
               long read(int, void *, size_t); long write(int, const char *, size_t);]])
    return ffi, ffi.load(library)
end

function scenes.ffi_callback()
    local _, c = foreign()
    c.call_back(function() called_back() end)
end

-- Only the last turn of a loop that is compiled by then has any effect.
local function in_trace(effect)
    local function middle(turn)
        effect(math.floor(turn / 1000)) -- inlines
    end
    for turn = 1, 1000 do
        middle(turn) -- loops
    end
end

function scenes.wait_in_trace()
    local ffi = foreign()
    local byte = ffi.new("char[1]")
    in_trace(function(count)
        ffi.C.write(1, "ready\n", 6 * count)
        ffi.C.read(0, byte, count) -- reads in a trace
    end)
end

function scenes.crash_in_trace()
    local ffi, c = foreign()
    local number = ffi.new("int[1]")
    local pointers = ffi.new("int *[2]", {number, ffi.cast("int *", 0)})
    in_trace(function(index)
        c.store(number)
        c.store(pointers[index]) -- crashes in a trace
    end)
end

function scenes.fault_in_trace()
    local ffi = foreign()
    local number = ffi.new("int[1]")
    local pointers = ffi.new("int *[2]", {number, ffi.cast("int *", 0)})
    in_trace(function(index)
        local pointer = pointers[index]
        pointer[0] = index -- faults in a trace
        return tostring(index) and nil
    end)
end

-- With no side traces, nearly every turn leaves by an exit stub and the exit handler.
function scenes.exits()
    jit.opt.start("maxside=0", "hotexit=2000000000")
    announce()
    local sum = 0
    for turn = 1, math.huge do
        if turn % 2 == 0 then sum = sum + math.floor(turn / 3) end
    end
end

local run = scenes[scene]
run()
