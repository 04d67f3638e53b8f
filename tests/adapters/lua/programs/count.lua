-- With -lcount, prints at exit how many traces were compiled and how often they were flushed.
local events = {stop = 0, flush = 0}
jit.attach(function(event) events[event] = (events[event] or 0) + 1 end, "trace")

local function report()
    print(("traces: %d, flushes: %d"):format(events.stop, events.flush))
end

local exit, at_close = os.exit, newproxy(true)
getmetatable(at_close).__gc = report
rawset(os, "exit", function(status) report() exit(status) end)
return at_close
