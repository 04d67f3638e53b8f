# Always compiled, for the linters. scripts/fuzz links each with libFuzzer and runs it.
function(add_fuzzer name)
  add_library(fuzz_${name}_objects OBJECT ${name}.c)
  target_link_libraries(fuzz_${name}_objects PRIVATE ${ARGN})
  if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_objects ${ARGN})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()

add_fuzzer(read_program jitlamp_tools_objects)
add_fuzzer(read_address_table jitlamp_tools_objects)
add_fuzzer(read_cfi jitlamp_tools_objects)
add_fuzzer(derive_code jitlamp_derive_objects jitlamp_static)
add_fuzzer(read_trace jitlamp_events_objects jitlamp_tools_objects)
add_fuzzer(read_selection jitlamp_common)
add_fuzzer(read_snapshot jitlamp_tools_objects snapshot_questions)

add_fuzzer(read_core jitlamp_stacks_objects jitlamp_tracer_objects
  jitlamp_events_objects jitlamp_tools_objects
  jitlamp_derive_objects)
target_compile_definitions(fuzz_read_core_objects PRIVATE
  CRASH_HOST="${PROJECT_BINARY_DIR}/crash_host")
add_fuzzer(read_perf_logs jitlamp_stacks_objects jitlamp_tracer_objects
  jitlamp_events_objects jitlamp_tools_objects
  jitlamp_derive_objects)
add_fuzzer(read_image jitlamp_stacks_objects jitlamp_tools_objects jitlamp_derive_objects)
add_fuzzer(read_languages jitlamp_stacks_objects jitlamp_tools_objects jitlamp_derive_objects)
target_compile_definitions(fuzz_read_languages_objects PRIVATE
  LANGUAGE_CORES="${PROJECT_BINARY_DIR}/language-cores")
