# Always compiled, for the linters. scripts/test-matrix links each with libFuzzer and runs it.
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
add_fuzzer(derive_code jitlamp_derive_objects jitlamp_static)
