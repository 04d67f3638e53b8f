-- Work for the compiler. Each function does the same whenever it is called with the same count.
local workloads = {}

local function list(count, format)
    local items = {}
    for index = 1, count do items[index] = format:gsub("#", index) end
    return items
end

-- A loop with more live numbers than there are registers, whose branch needs more still.
local function spilling(live, more)
    local source = ([[
        local %s = 1
        %s
        for i = 1, ... do
            %s
            if i %% 3 == 0 then
                %s
                %s
            elseif i %% 5 == 0 then
                v1 = v1 + #tostring(i)
            end
        end
        return v1]]):format(
        table.concat(list(live, "v#"), ", "), table.concat(list(live, "v# = #.5"), " "),
        table.concat(list(live, "v# = v# * 0.5 + i"), " "),
        table.concat(list(more, "local w# = v1 / (i + #)"), " "),
        table.concat(list(more, "v2 = v2 + w# * v2 / 64"), " "))
    return assert(loadstring(source, "=spills"))
end

local function fibonacci(n)
    if n < 2 then return n end
    return fibonacci(n - 1) + fibonacci(n - 2)
end

local spillers = {spilling(2, 20), spilling(18, 4), spilling(20, 40)}

function workloads.spills(count)
    local total = 0
    for _, spiller in ipairs(spillers) do total = total + spiller(count) end
    for index = 1, count do
        total = total + #("a b"):gsub(" ", index) + fibonacci(index % 4)
    end
    return total
end

function workloads.json(count)
    local json, text = require "dkjson", ""
    for index = 1, count do
        text = json.encode({index, 1.5, "a \"b\"\n", {true, json.null, {name = "é"}}})
        assert(json.decode(text)[1] == index)
    end
    return #text
end

function workloads.parse(count)
    local decoder, parser = require "luacheck.decoder", require "luacheck.parser"
    local file = assert(io.open(package.searchpath("luacheck.lexer", package.path)))
    local source, statements = file:read("*a"), 0
    file:close()
    for _ = 1, count do statements = statements + #parser.parse(decoder.decode(source)) end
    return statements
end

return workloads
