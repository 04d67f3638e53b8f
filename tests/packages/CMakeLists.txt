foreach(name embedding install missing portable)
  add_python_test(test_${name}.py)
endforeach()
