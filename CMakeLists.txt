cmake_minimum_required(VERSION 3.20)

file(STRINGS include/jitlamp/base.h version_line REGEX "define JITLAMP_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(jitlamp VERSION ${version} LANGUAGES C)

include(GNUInstallDirs)
option(JITLAMP_TOOLS "Build libjitlamp-tools and the command, which need more than libc" ON)
option(JITLAMP_DEVELOP "Build the tests, and make warnings errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
  $<$<BOOL:${JITLAMP_DEVELOP}>:-Werror>)
find_package(Threads REQUIRED)

# The embedded library.
file(GLOB library_sources CONFIGURE_DEPENDS src/base/*.c src/format/*.c src/runtime/*/*.c)
add_library(jitlamp_objects OBJECT ${library_sources})
target_include_directories(jitlamp_objects PRIVATE include src)
set_target_properties(jitlamp_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# Every JIT links these. They mostly call base's small writers, so size costs them little time.
file(GLOB jit_sources src/runtime/code/*.c src/runtime/emit/*.c src/runtime/jit/*.c)
set_source_files_properties(${jit_sources} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)

# Lazy binding takes kilobytes of stack, which a site in a signal handler may not have.
file(GLOB trace_sources src/base/descriptor.c src/base/modules.c src/format/*.c
  src/runtime/trace/*.c)
set_source_files_properties(${trace_sources} PROPERTIES COMPILE_OPTIONS -fno-plt)

add_library(jitlamp_static STATIC $<TARGET_OBJECTS:jitlamp_objects>)
add_library(jitlamp_shared SHARED $<TARGET_OBJECTS:jitlamp_objects>)
foreach(library jitlamp_static jitlamp_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME jitlamp)
  target_include_directories(${library} INTERFACE include)
  target_link_libraries(${library} PRIVATE Threads::Threads)
endforeach()

# Debuggers find these in a stripped host only if they are dynamic symbols.
set(JITLAMP_EXPORT_FLAG -Wl)
foreach(symbol __jit_debug_descriptor __jit_debug_register_code jitlamp_debugger_hook
    jitlamp_debugger_state)
  string(APPEND JITLAMP_EXPORT_FLAG ",--export-dynamic-symbol=${symbol}")
endforeach()
target_link_options(jitlamp_static INTERFACE ${JITLAMP_EXPORT_FLAG})

# nodelete: a plug-in's dlclose must not take the registry away from the others.
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/src/runtime/libjitlamp.map)
target_link_options(jitlamp_shared PRIVATE "LINKER:--version-script=${version_script}"
  LINKER:-z,nodelete)
set_target_properties(jitlamp_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${version_script})

file(RELATIVE_PATH JITLAMP_PKGCONFIG_TO_PREFIX /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
string(REGEX REPLACE "/$" "" JITLAMP_PKGCONFIG_TO_PREFIX ${JITLAMP_PKGCONFIG_TO_PREFIX})
configure_file(cmake/jitlamp.pc.in jitlamp.pc @ONLY)
install(TARGETS jitlamp_static jitlamp_shared)
install(DIRECTORY include/jitlamp TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/jitlamp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(JITLAMP_TOOLS)
  include(cmake/tools.cmake)
endif()
# Only the asmjit example, and the tests that use it, are C++.
find_library(JITLAMP_LIB_asmjit asmjit)
if(JITLAMP_TOOLS AND (JITLAMP_LIB_asmjit OR JITLAMP_DEVELOP))
  set(CMAKE_CXX_STANDARD 17)
  enable_language(CXX)
endif()
add_subdirectory(adapters/lua)
add_subdirectory(examples)
if(JITLAMP_DEVELOP)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(fuzz)
endif()
