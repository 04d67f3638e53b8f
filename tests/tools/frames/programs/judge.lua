-- Defines `judged`, which prints its callers as Lua's own traceback has them. See judge.py.

-- LuaJIT's traceback leaves out the middle of any deep stack, so its rule is followed here.
local function name_in_luajit(info)
    return info.name or info.what == "main" and "main chunk" or nil
end

local function name_in_lua(thread, level)
    local line = debug.traceback(thread, "", level):match("traceback:\n\t([^\n]*)")
    return line:match(": in [%a ]+ '(.*)'$") or line:match(": in (main chunk)$")
end

local function quoted(text)
    return text and '"' .. text:gsub('[\\"]', "\\%0") .. '"' or "null"
end

-- Levels of the running thread count from this function.
local function describe(frames, thread, level)
    local is_own = thread == coroutine.running()
    for at = level, math.huge do
        local info = thread and debug.getinfo(thread, at, "Snl")
            or not thread and debug.getinfo(at, "Snl")
        if not info then
            return
        end
        local name = jit and name_in_luajit(info)
            or not jit and name_in_lua(thread, is_own and at + 1 or at)
        local file = info.what ~= "C" and (info.source:match("^[@=](.*)") or info.short_src)
        if not name or name == "?" then
            name = file and ("function <%s:%d>"):format(info.short_src, info.linedefined)
        end
        if name then
            frames[#frames + 1] = ("[%s, %s, %s]"):format(
                quoted(name), quoted(file or "[C]"),
                info.currentline > 0 and info.currentline or "null")
        end
    end
end

-- The arguments are the coroutines that wait for this one, the innermost first.
function judged(...)
    local frames = {}
    describe(frames, (coroutine.running()), 3)
    for _, thread in ipairs({...}) do
        describe(frames, thread, 0)
    end
    io.write("[", table.concat(frames, ", "), "]\n")
    io.flush()
    if not io.read() then
        os.exit(0)
    end
end
