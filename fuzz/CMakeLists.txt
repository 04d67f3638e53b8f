# Always compiled, for the linters. scripts/test-matrix links it with libFuzzer and runs it.
add_library(fuzz_objects OBJECT read_program.c)
target_link_libraries(fuzz_objects PRIVATE jitlamp_tools_objects)

if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzz_read_program)
  target_link_libraries(fuzz_read_program PRIVATE fuzz_objects jitlamp_tools_objects)
  target_link_options(fuzz_read_program PRIVATE -fsanitize=fuzzer)
endif()
