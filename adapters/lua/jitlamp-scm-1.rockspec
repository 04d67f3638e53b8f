-- From the top of the checkout: luarocks --lua-version 5.4 make adapters/lua/jitlamp-scm-1.rockspec
rockspec_format = "3.0"
package = "jitlamp"
version = "scm-1"
source = {url = "git+file://."}
description = {
    summary = "Heap snapshots for Lua 5.4 and LuaJIT, and LuaJIT's traces in gdb and perf",
    license = "MIT",
}
supported_platforms = {"linux"}
dependencies = {"lua >= 5.1, < 5.5"}
build = {
    type = "make",
    makefile = "adapters/lua/rock.mk",
    build_pass = false,
    variables = {CFLAGS = "$(CFLAGS)", LUA_INCDIR = "$(LUA_INCDIR)", LIBDIR = "$(LIBDIR)"},
    copy_directories = {},
}
