-- `light` takes a third of the time of `heavy`. Its arguments are those of split.cpp.
local function light(value)
  for _ = 1, 20000 do value = value * 0.5 + 1 end
  return value
end

local function heavy(value)
  for _ = 1, 60000 do value = value * 0.5 + 1 end
  return value
end

local function mixed(round)
  local words = {}
  for at = 1, 40 do words[at] = "w" .. at * round end
  table.sort(words, function(one, other) return #one < #other end)
  return #table.concat(words, " "):gsub("%d+", "")
end

local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long time[2]);")

local function now()
  local time = ffi.new("long[2]")
  ffi.C.clock_gettime(1, time)
  return tonumber(time[0]) * 1e9 + tonumber(time[1])
end

local times = arg[2] and {}
local value, round, stop = 3, 0, os.clock() + arg[1] / 1000
while os.clock() < stop do
  round = round + 1
  value = light(value) + heavy(value) + mixed(round)
  if times then times[round] = now() end
end
if times then print(table.concat(times, "\n")) end
