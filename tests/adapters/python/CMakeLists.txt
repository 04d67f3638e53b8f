# The package, in this folder of the build. Users get it from pip, as test_install.py does.
# Its include path has only the public headers.
execute_process(COMMAND ${JITLAMP_PYTHON} -c "import sysconfig; print(sysconfig.get_path('include'))"
  OUTPUT_VARIABLE python_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
set(adapter ${PROJECT_SOURCE_DIR}/adapters/python)
file(GLOB native_sources CONFIGURE_DEPENDS ${adapter}/native/*.c)
add_library(python_adapter MODULE ${native_sources})
target_include_directories(python_adapter SYSTEM PRIVATE ${python_headers})
target_compile_definitions(python_adapter PRIVATE NDEBUG)
target_link_libraries(python_adapter PRIVATE jitlamp_static)
target_link_options(python_adapter PRIVATE LINKER:--version-script=${adapter}/native/exports.map)
set_target_properties(python_adapter PROPERTIES OUTPUT_NAME _heap PREFIX "" C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/jitlamp)
file(GLOB python_sources CONFIGURE_DEPENDS RELATIVE ${adapter} ${adapter}/jitlamp/*.py)
foreach(source ${python_sources})
  configure_file(${adapter}/${source} ${source} COPYONLY)
endforeach()

foreach(name command contents install leaks libraries manners triggers)
  add_python_test(test_${name}.py)
endforeach()
