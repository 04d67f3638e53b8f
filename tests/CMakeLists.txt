set(JITLAMP_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that runs the tests")
require_library(cmocka cmocka.h libcmocka-dev)
require_library(jansson jansson.h libjansson-dev)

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

add_subdirectory(runtime)
add_subdirectory(tracing)
# A port builds the embedded library alone, and runs its unit tests.
if(NOT JITLAMP_TOOLS)
  return()
endif()

add_subdirectory(adapters/python)
add_subdirectory(adapters/lua)
add_subdirectory(compatibility)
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
