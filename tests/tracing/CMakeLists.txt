add_executable(trace_host host.c)
target_link_libraries(trace_host PRIVATE jitlamp_shared Threads::Threads ${CMAKE_DL_LIBS})
add_library(trace_plugin MODULE plugin.c)
target_link_libraries(trace_plugin PRIVATE jitlamp_shared)
add_library(trace_mishaps MODULE mishaps.c)

# The tests and the benchmark compile these in many ways. Here they are built for the linters.
file(GLOB bench_sources ${PROJECT_SOURCE_DIR}/bench/trace/*.c)
add_library(trace_samples OBJECT forms.c exceptions.cpp other.cpp ${bench_sources})
target_link_libraries(trace_samples PRIVATE jitlamp_static)

add_unit_test(test_calls.c LABELS threads WRAP clock_rate)
add_unit_test(test_text.c)
add_python_test(test_commands.py)
add_python_test(test_compilers.py)
add_python_test(test_costs.py)
add_python_test(test_hosts.py)
