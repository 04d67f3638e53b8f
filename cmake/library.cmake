# The embedded library, static and shared.
file(GLOB library_sources CONFIGURE_DEPENDS src/base/*.c src/format/*.c src/runtime/*/*.c)
add_library(jitlamp_objects OBJECT ${library_sources})
target_include_directories(jitlamp_objects PRIVATE include src)
set_target_properties(jitlamp_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# Every JIT links these. They mostly call base's small writers, so size costs them little time.
file(GLOB jit_sources src/runtime/code/*.c src/runtime/emit/*.c src/runtime/jit/*.c)
# These have the loops over each row and each byte, which are most of the time that an add takes.
list(FILTER jit_sources EXCLUDE REGEX "/(code/function|emit/(frames|join|lines|units|writer|writer_state)|jit/(object|publish|rewrite))[.]c$")
set_source_files_properties(${jit_sources} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)

# Lazy binding takes kilobytes of stack, which a site in a signal handler may not have.
file(GLOB trace_sources src/base/descriptor.c src/base/modules.c src/base/write_signals.c
  src/format/*.c src/runtime/trace/*.c)
set_source_files_properties(${trace_sources} PROPERTIES COMPILE_OPTIONS -fno-plt)

# Hosts link jitlamp::<name>, from a checkout or from an installed tree.
function(publish_library target name file_name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} OUTPUT_NAME ${file_name})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  add_library(jitlamp::${name} ALIAS ${target})
endfunction()

# `major` is raised when programs have to be built again to use the library.
function(version_library target major script)
  target_link_options(${target} PRIVATE "SHELL:-Xlinker \"--version-script=${script}\"")
  set_target_properties(${target} PROPERTIES
    VERSION ${major}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH} SOVERSION ${major}
    LINK_DEPENDS ${script})
endfunction()

add_library(jitlamp_static STATIC $<TARGET_OBJECTS:jitlamp_objects>)
publish_library(jitlamp_static static jitlamp)
target_link_libraries(jitlamp_static PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# Debuggers find these in a stripped host only if they are dynamic symbols.
set(JITLAMP_EXPORT_FLAG -Wl)
foreach(symbol __jit_debug_descriptor __jit_debug_register_code jitlamp_debugger_hook
    jitlamp_debugger_state)
  string(APPEND JITLAMP_EXPORT_FLAG ",--export-dynamic-symbol=${symbol}")
endforeach()
target_link_options(jitlamp_static INTERFACE ${JITLAMP_EXPORT_FLAG})

add_library(jitlamp_shared SHARED $<TARGET_OBJECTS:jitlamp_objects>)
publish_library(jitlamp_shared jitlamp jitlamp)
version_library(jitlamp_shared 1 ${PROJECT_SOURCE_DIR}/src/runtime/libjitlamp.map)
target_link_libraries(jitlamp_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# A plug-in's dlclose must not take the registry away from the others.
target_link_options(jitlamp_shared PRIVATE LINKER:-z,nodelete)
