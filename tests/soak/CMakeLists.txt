# The generated code in these is x86-64's.
if(NOT JITLAMP_TARGET_IS_X86_64)
  return()
endif()

# The host and its plug-in share one registry, so they link the shared library, and not the
# archives that these two helpers are in.
set(helpers ../listeners/generated.c ../runtime/support/require.c)
add_executable(soak_host host.c disk.c functions.c heaps.c tracing.c ${helpers})
add_library(soak_plugin MODULE plugin.c ../runtime/support/require.c)
add_executable(soak_limits limits.c limits_code.c limits_heap.c limits_trace.c)
foreach(target soak_host soak_plugin)
  target_include_directories(${target} PRIVATE .. ../runtime)
  target_link_libraries(${target} PRIVATE jitlamp_shared)
endforeach()
target_link_libraries(soak_host PRIVATE jitlamp_derive Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(soak_host PRIVATE PLUGIN="$<TARGET_FILE:soak_plugin>")
add_dependencies(soak_host soak_plugin)
target_link_libraries(soak_limits PRIVATE runtime_support jitlamp_derive)

# `make soak` runs the whole folder.
add_python_test(test_short.py)
