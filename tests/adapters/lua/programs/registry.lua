-- <jitlamp/jit.h>'s lookup, from Lua.
local ffi = require "ffi"
ffi.cdef [[
typedef struct {
    size_t size; const char *name; size_t name_length; uintptr_t entry;
    uint32_t offset, line, column; const char *file; size_t inlined_count;
} place;
typedef struct { size_t size; const char *name, *file; uint32_t line, column; } call;
bool jitlamp_jit_lookup(uintptr_t, void (*)(void *, const place *), void *);
bool jitlamp_jit_get_inlined_call(const place *, size_t, call *);
]]
local host_has_it = pcall(function() return ffi.C.jitlamp_jit_lookup end)
local library = host_has_it and ffi.C or ffi.load(package.searchpath("jitlamp", package.cpath))
local call, found = ffi.new("call", ffi.sizeof("call")), nil

local function source_of(what)
    return {file = what.file ~= nil and ffi.string(what.file) or "?", line = what.line}
end

local visit = ffi.cast("void (*)(void *, const place *)", function(_, place)
    found = {name = ffi.string(place.name), entry = tonumber(place.entry), source_of(place)}
    while library.jitlamp_jit_get_inlined_call(place, #found - 1, call) do
        found[#found + 1] = source_of(call)
    end
end)

-- The trace's name and entry, and the file and line of each frame from the innermost; or false.
local function lookup(address)
    return library.jitlamp_jit_lookup(address, visit, nil) and found
end
jit.off(true, true)

return {lookup = lookup}
