-- A busy program with a known call graph. It makes no tail call, after which LuaJIT would give a
-- function the name of the one that it replaced.
local function leaf(number)
    return number % 7 + math.floor(number / 3)
end

local function rare(number)
    return leaf(number) + #tostring(number)
end

local function branch(number)
    if number % 11 == 0 then
        return rare(number) + 1
    end
    return leaf(number) + 2
end

local function spread(...)
    return leaf(select("#", ...)) + 1
end

local function descend(depth)
    return (depth == 0 and leaf(depth) or descend(depth - 1)) + 1
end

local function fail(number)
    if number % 16 == 0 then
        error(number)
    end
end

local function produce()
    while true do
        coroutine.yield(leaf(3))
    end
end

local function make(number)
    return function() return leaf(number) + 1 end
end

local object = setmetatable({}, {__index = function(_, key) return leaf(key) + 1 end})
local resume = coroutine.wrap(function() produce() end)

local function turn(count)
    local sum = 0
    for number = 1, 60 do
        sum = sum + branch(number + count) + object[number]
    end
    for number = 1, 8 do
        local made = make(number)
        sum = sum + spread(number, sum) + made() + resume()
        pcall(fail, number + count)
    end
    table.sort({5, 3, 1, 4}, function(one, other) return leaf(one) < leaf(other) end)
    if count % 2000 == 0 then
        collectgarbage() -- which shrinks the stack
        sum = sum + descend(500)
    end
    return sum + descend(6)
end

print("ready")
io.flush()
for count = 1, math.huge do
    turn(count)
    if jit and count % 20000 == 0 then
        jit.flush()
    end
end
