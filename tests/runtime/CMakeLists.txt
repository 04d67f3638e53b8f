# An archive, so that a program has the model debugger's hook only if it uses the model.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(runtime_support STATIC ${support_sources})
target_include_directories(runtime_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(runtime_support PUBLIC jitlamp_static Threads::Threads)

# add_unit_test(FILE [LABELS label...] [WRAP function...]). The library's calls of a wrapped
# internal function go to the test.
function(add_unit_test file)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LABELS;WRAP")
  get_filename_component(name ${file} NAME_WE)
  set(target runtime_${name})
  add_executable(${target} ${file})
  target_link_libraries(${target} PRIVATE runtime_support ${JITLAMP_LIB_cmocka})
  foreach(symbol ${test_WRAP})
    target_link_options(${target} PRIVATE LINKER:--wrap=jitlamp__${symbol})
  endforeach()
  list(APPEND test_LABELS unit)
  foreach(label ${test_LABELS})
    add_dependencies(${label}_tests ${target})
  endforeach()
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  add_test(NAME ${path} COMMAND ${target})
  set_tests_properties(${path} PROPERTIES LABELS "${test_LABELS}" TIMEOUT 1200)
endfunction()

add_unit_test(aot/test_streaming.c)
add_unit_test(base/test_base.c)
add_unit_test(code/test_lookup.c)
add_unit_test(code/test_refusals.c)
add_unit_test(code/test_scopes.c)
add_unit_test(jit/test_attach.c WRAP list_insert list_remove image_erase image_split image_narrow)
add_unit_test(jit/test_bounded.c)
add_unit_test(jit/test_deferred.c LABELS threads)
add_unit_test(jit/test_extension.c WRAP extension_is_present list_call_hook)
add_unit_test(jit/test_libgcc.c)
add_unit_test(jit/test_model.c)
add_unit_test(jit/test_no_system_call.c)
add_unit_test(jit/test_out_of_memory.c)
add_unit_test(jit/test_pauses.c)
add_unit_test(jit/test_plugins.c)
add_unit_test(jit/test_repack.c
  WRAP extension_is_present repack_choose list_insert list_remove image_erase_until image_narrow)
add_unit_test(jit/test_stock.c)
add_unit_test(jit/test_threads.c LABELS threads)
add_unit_test(jit/test_unwinder.c)

foreach(kind static shared)
  set(plugin runtime_${kind}_plugin)
  add_library(${plugin} MODULE jit/plugin.c)
  target_include_directories(${plugin} PRIVATE .)
  target_link_libraries(${plugin} PRIVATE jitlamp_${kind})
  string(TOUPPER ${kind}_PLUGIN macro)
  target_compile_definitions(runtime_test_plugins PRIVATE ${macro}="$<TARGET_FILE:${plugin}>")
  add_dependencies(runtime_test_plugins ${plugin})
endforeach()

add_executable(runtime_workload jit/workload.c)
target_link_libraries(runtime_workload PRIVATE runtime_support)
add_executable(runtime_large code/large.c)
target_link_libraries(runtime_large PRIVATE runtime_support)
add_python_test(jit/test_growth.py)

add_library(runtime_probe MODULE emit/probe.c $<TARGET_OBJECTS:jitlamp_objects>)
target_include_directories(runtime_probe PRIVATE . ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/src)
target_link_options(runtime_probe PRIVATE LINKER:--wrap=jitlamp__writer_build
  LINKER:--wrap=jitlamp__join_measure LINKER:--wrap=jitlamp__join_fill)
add_python_test(emit/test_frames.py)
add_python_test(emit/test_objects.py)
add_python_test(emit/test_trees.py)

# These are for the ports. Here they are compiled only for the linters.
add_library(runtime_ports OBJECT aarch64/host.c aarch64/unwinding.cpp musl/glibc_calls.c)
target_link_libraries(runtime_ports PRIVATE jitlamp_static)

add_executable(runtime_aot_compiler aot/compiler.c)
target_link_libraries(runtime_aot_compiler PRIVATE runtime_support)
# aot/test_linking.py links this with what the compiler writes.
add_library(runtime_aot_program OBJECT aot/program.c)
target_link_libraries(runtime_aot_program PRIVATE runtime_support)
add_python_test(aot/test_linking.py)

add_subdirectory(heap)
