set(JITLAMP_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that runs the tests")
find_library(CMOCKA cmocka REQUIRED)

# scripts/test-matrix builds these two.
add_custom_target(unit_tests)
add_custom_target(threads_tests)

# Runs one pytest file as one test. It finds the build in JITLAMP_BUILD.
function(add_python_test file)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  add_test(NAME ${name} COMMAND ${JITLAMP_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT JITLAMP_BUILD=${PROJECT_BINARY_DIR} LABELS python TIMEOUT 1200)
endfunction()

add_python_test(test_install.py)
add_python_test(test_symbols.py)

add_subdirectory(adapters/python)
add_subdirectory(adapters/lua)
add_subdirectory(runtime)
add_subdirectory(debugger)
add_subdirectory(devtools)
add_subdirectory(examples)
add_subdirectory(derive)
add_subdirectory(outlets)
add_subdirectory(tools)
add_subdirectory(tracing)
