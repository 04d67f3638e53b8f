add_library(heap_support STATIC expected.c fixture.c scripted.c)
target_link_libraries(heap_support PUBLIC runtime_support ${JITLAMP_LIB_jansson} ${JITLAMP_LIB_cmocka})

foreach(name failures forking graphs spelling)
  add_unit_test(test_${name}.c)
  target_link_libraries(runtime_test_${name} PRIVATE heap_support)
endforeach()
add_unit_test(test_side_by_side.c LABELS threads)
target_link_libraries(runtime_test_side_by_side PRIVATE heap_support)
target_link_options(runtime_test_failures PRIVATE LINKER:--wrap=writev)
target_link_options(runtime_test_forking PRIVATE LINKER:--wrap=fork)

add_executable(heap_workload workload.c)
target_link_libraries(heap_workload PRIVATE runtime_support)

add_python_test(test_devtools.py)
add_python_test(test_example.py)
add_python_test(test_growth.py)
