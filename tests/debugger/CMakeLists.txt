# One host program, linked in each of the ways that a debugger has to cope with.
add_library(host_objects OBJECT host.c opaque.c)
target_include_directories(host_objects PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(host_objects PUBLIC Threads::Threads)
set_source_files_properties(host.c PROPERTIES COMPILE_OPTIONS "-O0;-g")
set_source_files_properties(opaque.c PROPERTIES COMPILE_OPTIONS "-O0;-g0")

function(add_host name)
  cmake_parse_arguments(PARSE_ARGV 1 host "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${host_SOURCES})
  target_link_libraries(${name} PRIVATE host_objects ${host_LIBRARIES})
endfunction()

add_host(host SOURCES registry_jitlamp.c LIBRARIES jitlamp_static)
add_host(host_shared SOURCES registry_jitlamp.c LIBRARIES jitlamp_shared)
add_host(host_stripped SOURCES registry_jitlamp.c LIBRARIES jitlamp_static -s)
add_host(host_all_static SOURCES registry_jitlamp.c LIBRARIES jitlamp_static -static)
add_host(host_plain SOURCES registry_plain.c LIBRARIES jitlamp_static)
target_include_directories(host_plain PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_executable(host_early early_host.c)
target_include_directories(host_early PRIVATE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(host_early PRIVATE Threads::Threads)
target_compile_options(host_early PRIVATE -O0 -g)

add_executable(host_described described_host.c ../runtime/support/described.c)
target_link_libraries(host_described PRIVATE jitlamp_static)
target_compile_options(host_described PRIVATE -O0 -g)

find_program(LLVM_CONFIG llvm-config-19 REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --includedir --libfiles OUTPUT_VARIABLE llvm
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" llvm "${llvm}")
list(GET llvm 0 llvm_include)
list(GET llvm 1 llvm_library)
set(with_llvm SOURCES registry_jitlamp.c llvm_jit.c)
add_host(host_llvm ${with_llvm} LIBRARIES jitlamp_static ${llvm_library})
add_host(host_shared_llvm ${with_llvm} LIBRARIES jitlamp_shared ${llvm_library})
add_host(host_llvm_first ${with_llvm} LIBRARIES ${llvm_library} jitlamp_shared)
foreach(host host_llvm host_shared_llvm host_llvm_first)
  target_include_directories(${host} SYSTEM PRIVATE ${llvm_include})
  target_compile_definitions(${host} PRIVATE WITH_LLVM)
endforeach()

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(test ${tests})
  add_python_test(${test})
endforeach()
