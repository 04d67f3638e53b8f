# The generated code in these is x86-64's.
if(NOT JITLAMP_TARGET_IS_X86_64)
  return()
endif()

add_library(outlets_generated STATIC generated.c)
target_link_libraries(outlets_generated PUBLIC jitlamp_static)
foreach(source events_host.c perf_host.c throw_host.cpp)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE outlets_generated Threads::Threads)
endforeach()
add_executable(pcre2_host pcre2_host.c)
target_include_directories(pcre2_host PRIVATE ${PROJECT_SOURCE_DIR}/examples/pcre2)
target_link_libraries(pcre2_host PRIVATE pcre2_client)

add_python_test(test_events.py)
add_python_test(test_perf.py)
add_python_test(test_throws.py)
