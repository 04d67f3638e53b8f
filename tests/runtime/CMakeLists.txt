find_library(CMOCKA cmocka REQUIRED)

# An archive, so that a program has the model debugger's hook only if it uses the model.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(runtime_support STATIC ${support_sources})
target_include_directories(runtime_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(runtime_support PUBLIC jitlamp_static Threads::Threads)

# scripts/test-matrix builds these two.
add_custom_target(unit_tests)
add_custom_target(threads_tests)

# add_unit_test(FILE [LABELS label...] [WRAP function...]). The library's calls of a wrapped
# internal function go to the test.
function(add_unit_test file)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LABELS;WRAP")
  get_filename_component(name ${file} NAME_WE)
  set(target runtime_${name})
  add_executable(${target} ${file})
  target_link_libraries(${target} PRIVATE runtime_support ${CMOCKA})
  foreach(symbol ${test_WRAP})
    target_link_options(${target} PRIVATE LINKER:--wrap=jitlamp__${symbol})
  endforeach()
  list(APPEND test_LABELS unit)
  foreach(label ${test_LABELS})
    add_dependencies(${label}_tests ${target})
  endforeach()
  add_test(NAME runtime/${file} COMMAND ${target})
  set_tests_properties(runtime/${file} PROPERTIES LABELS "${test_LABELS}" TIMEOUT 600)
endfunction()

add_unit_test(base/test_base.c)
add_unit_test(code/test_lookup.c)
add_unit_test(code/test_refusals.c)
add_unit_test(jit/test_attach.c WRAP list_insert list_remove image_erase image_split image_narrow)
add_unit_test(jit/test_bounded.c)
add_unit_test(jit/test_extension.c WRAP extension_is_present)
add_unit_test(jit/test_model.c)
add_unit_test(jit/test_no_system_call.c)
add_unit_test(jit/test_out_of_memory.c)
add_unit_test(jit/test_plugins.c)
add_unit_test(jit/test_threads.c LABELS threads)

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
add_python_test(jit/test_growth.py)

add_library(runtime_probe MODULE emit/probe.c $<TARGET_OBJECTS:jitlamp_objects>)
target_include_directories(runtime_probe PRIVATE . ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/src)
target_link_options(runtime_probe PRIVATE LINKER:--wrap=jitlamp__writer_build)
add_python_test(emit/test_frames.py)
add_python_test(emit/test_objects.py)

# aarch64/test_under_qemu.py builds this for AArch64. Here it is compiled only for the linters.
add_library(runtime_aarch64_host OBJECT aarch64/host.c)
target_link_libraries(runtime_aarch64_host PRIVATE jitlamp_static)
