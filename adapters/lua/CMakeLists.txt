# The module, for each runtime whose headers are there. It holds its own copy of libjitlamp.
file(GLOB shared_sources CONFIGURE_DEPENDS *.c)

# LuaJIT can make ten thousand traces a second, and libjitlamp.a is mostly compiled for size. So its
# module compiles the parts that it uses for speed, and as one program where the toolchain can.
function(link_for_speed module)
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB sources CONFIGURE_DEPENDS ${root}/src/base/*.c ${root}/src/format/*.c
    ${root}/src/runtime/code/*.c ${root}/src/runtime/emit/*.c ${root}/src/runtime/heap/*.c
    ${root}/src/runtime/jit/*.c)
  add_library(${module}_library OBJECT ${sources})
  target_include_directories(${module}_library PUBLIC ${root}/include PRIVATE ${root}/src)
  set_target_properties(${module}_library PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${module} PRIVATE ${module}_library Threads::Threads ${CMAKE_DL_LIBS})
  include(CheckIPOSupported)
  check_ipo_supported(RESULT is_supported LANGUAGES C)
  set_target_properties(${module} ${module}_library PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION ${is_supported})
  # No trace passes through it, and a profiler should still find snapshot_write by name.
  set_source_files_properties(snapshot.c PROPERTIES COMPILE_OPTIONS -fno-lto)
endfunction()

function(add_lua_module runtime title abi package header version)
  find_path(JITLAMP_INCLUDE_${runtime} ${header} PATH_SUFFIXES ${ARGN})
  if(JITLAMP_INCLUDE_${runtime})
    file(STRINGS ${JITLAMP_INCLUDE_${runtime}}/${header} is_right REGEX "define.*${version}")
  endif()
  if(NOT is_right)
    if(JITLAMP_DEVELOP)
      report_missing(<${header}> ${package})
    endif()
    report_left_out("the module for ${title}, since its headers are missing. \
On Debian, run as root: apt-get install ${package}")
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${runtime}/*.c)
  add_library(jitlamp_${runtime} MODULE ${shared_sources} ${sources})
  target_include_directories(jitlamp_${runtime} PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(jitlamp_${runtime} SYSTEM PRIVATE ${JITLAMP_INCLUDE_${runtime}})
  if(runtime STREQUAL "luajit")
    link_for_speed(jitlamp_${runtime})
  else()
    target_link_libraries(jitlamp_${runtime} PRIVATE jitlamp_static)
  endif()
  # nodelete: closing one state must not take the registry away from the others.
  target_link_options(jitlamp_${runtime} PRIVATE LINKER:-z,nodelete)
  set_target_properties(jitlamp_${runtime} PROPERTIES PREFIX "" OUTPUT_NAME jitlamp
    C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lua/${abi})
  install(TARGETS jitlamp_${runtime} DESTINATION ${CMAKE_INSTALL_LIBDIR}/lua/${abi})
  # gdb trusts only its own share/gdb, so this takes effect where the prefix is /usr.
  if(runtime STREQUAL "luajit" AND JITLAMP_TOOLS)
    install(FILES luajit/jitlamp.so-gdb.py
      DESTINATION ${CMAKE_INSTALL_DATADIR}/gdb/auto-load/usr/${CMAKE_INSTALL_LIBDIR}/lua/${abi})
  endif()
endfunction()

add_lua_module(luajit LuaJIT 5.1 libluajit-5.1-dev luajit.h "LuaJIT 2[.]1" luajit-2.1)
add_lua_module(lua54 "Lua 5.4" 5.4 liblua5.4-dev lua.h "LUA_VERSION_NUM.*504" lua5.4 lua54 lua-5.4)
