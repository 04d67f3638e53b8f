# For the rockspec. It compiles the module and the parts of libjitlamp that it uses straight into
# LIBDIR, and so needs only a C compiler. Lua 5.1's headers serve for LuaJIT.
version := $(shell sed -n 's/^.define LUA_VERSION_NUM[^0-9]*//p' "$(LUA_INCDIR)/lua.h")
folders_501 := adapters/lua/luajit src/format src/runtime/code src/runtime/emit src/runtime/jit
folders_504 := adapters/lua/lua54
ifndef folders_$(version)
$(error jitlamp is for LuaJIT and Lua 5.4, and not for the Lua in $(LUA_INCDIR))
endif
sources := $(wildcard $(addsuffix /*.c,adapters/lua src/base src/runtime/heap $(folders_$(version))))

.PHONY: install
install:
	$(CC) $(CFLAGS) -std=gnu11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -shared -pthread \
	    -Wl,-z,nodelete -Iinclude -Isrc -Iadapters/lua -I"$(LUA_INCDIR)" $(sources) \
	    -o "$(LIBDIR)/jitlamp.so"
