set(JITLAMP_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that runs the tests")
require_library(cmocka cmocka.h libcmocka-dev)
require_library(jansson jansson.h libjansson-dev)

# scripts/test-matrix builds these two.
add_custom_target(unit_tests)
add_custom_target(threads_tests)

# `make test` leaves the tests with the label "long" to `make test-all`. They check costs at scale, or
# make many builds, packages or unusual links. These are patterns for their names.
set(long_tests
  /test_growth.py
  /test_install.py
  /test_linking.py
  packages/test_embedding.py
  tools/audit/test_same_code.py
  tools/test_linkers.py
  tracing/test_compilers.py
  tracing/test_costs.py
  tracing/test_switching.py)
list(JOIN long_tests | long_tests)

# Runs one pytest file as one test. It finds the build in JITLAMP_BUILD. More arguments are add_test's.
function(add_python_test file)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/tests ${path})
  add_test(NAME ${name} COMMAND ${JITLAMP_PYTHON} -B -m pytest -q ${path} ${ARGN})
  set(labels python)
  if(name MATCHES ${long_tests})
    list(APPEND labels long)
  endif()
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT JITLAMP_BUILD=${PROJECT_BINARY_DIR} LABELS "${labels}" TIMEOUT 1200)
endfunction()

add_subdirectory(runtime)
add_subdirectory(tracing)
# A port builds the embedded library alone, and runs its unit tests.
if(NOT JITLAMP_TOOLS)
  return()
endif()

add_subdirectory(adapters/python)
add_subdirectory(adapters/lua)
add_subdirectory(compatibility)
add_subdirectory(current)
add_subdirectory(debugger)
add_subdirectory(devtools)
add_subdirectory(examples)
add_subdirectory(derive)
add_subdirectory(manual)
add_subdirectory(listeners)
add_subdirectory(packages)
add_subdirectory(scripts)
add_subdirectory(soak)
add_subdirectory(tools)
