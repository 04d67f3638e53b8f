add_executable(snapshot_shapes shapes.c)
add_executable(snapshot_dump dump.c)
target_link_libraries(snapshot_dump PRIVATE jitlamp_tools ${JITLAMP_LIB_jansson})

foreach(name addresses column interface numbers)
  add_executable(snapshot_test_${name} test_${name}.c)
  target_link_libraries(snapshot_test_${name} PRIVATE jitlamp_tools_objects runtime_support ${JITLAMP_LIB_cmocka})
  add_dependencies(unit_tests snapshot_test_${name})
  add_dependencies(threads_tests snapshot_test_${name})
  add_test(NAME tools/snapshot/test_${name}.c COMMAND snapshot_test_${name})
  set_tests_properties(tools/snapshot/test_${name}.c PROPERTIES LABELS "unit;threads" TIMEOUT 600)
endforeach()

# The command's questions, which the fuzzer asks too.
add_library(snapshot_questions STATIC questions.c)
target_include_directories(snapshot_questions INTERFACE .)
target_link_libraries(snapshot_questions PUBLIC jitlamp_query_objects)

target_link_libraries(snapshot_test_interface PRIVATE snapshot_questions)
target_compile_definitions(snapshot_test_interface PRIVATE
  SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/sample.heapsnapshot" DUMPS="${CMAKE_CURRENT_BINARY_DIR}")
add_custom_command(OUTPUT small-4.hprof small-8.hprof small-ruby.json DEPENDS hprof.py VERBATIM
  COMMAND ${JITLAMP_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/hprof.py .)
target_sources(snapshot_test_interface PRIVATE small-ruby.json)
target_link_options(snapshot_test_interface PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray)
