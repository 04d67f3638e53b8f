-- Errors that are thrown through traces, and in them. Prints what was caught.
local function thrown(index)
    if index % 50 == 0 then error({index}) end
    return index
end

local caught = 0
for index = 1, 5000 do
    local is_fine, result = pcall(thrown, index)
    caught = caught + (is_fine and 0 or result[1])
end
print(caught)

-- The trace calls the C function that throws, so the unwinder has to pass through its frame.
-- Such a message has no position.
local buffer = require "string.buffer"
local function decode_all(texts)
    local total = 0
    for index = 1, #texts do total = total + buffer.decode(texts[index]) end
    return total
end
local texts = {}
for index = 1, 500 do texts[index] = buffer.encode(index):sub(1, index == 400 and 2 or -1) end
print(pcall(decode_all, texts))

local function overflow(depth) return 1 + overflow(depth + 1) end
print((select(2, pcall(overflow, 1)):match("stack overflow")))
