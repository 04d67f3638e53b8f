foreach(name embedding install missing)
  add_python_test(test_${name}.py)
endforeach()
