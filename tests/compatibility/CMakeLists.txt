# record.py compiles this. Here it is built for the linters.
add_library(compatibility_host OBJECT host.c)
target_link_libraries(compatibility_host PRIVATE jitlamp_static)

foreach(name releases symbols)
  add_python_test(test_${name}.py)
endforeach()
