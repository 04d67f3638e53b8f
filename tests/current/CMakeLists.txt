# These need conda-forge's programs, so ctest sees them only with `--build-config current`.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(test ${tests})
  add_python_test(${test} CONFIGURATIONS current)
endforeach()

# This one runs three suites at once.
set_tests_properties(current/test_pythons.py PROPERTIES RUN_SERIAL ON)
# This one takes as long as all the others, so it starts first.
set_tests_properties(current/test_runtimes.py PROPERTIES COST 1000 TIMEOUT 2400)
