# The portable command: one file that needs only libc. It is the command's own objects, linked with
# static libraries. src/cli/portable stands in for what the command otherwise finds on the system.

# No other target needs these, so a missing one stops only this one. Each comes before those it uses.
set(archives ${JITLAMP_LIB_iberty})
foreach(name archive bz2 lz4 lzma deflate jansson xxhash z zstd)
  find_library(JITLAMP_ARCHIVE_${name} lib${name}.a)
  list(APPEND archives ${JITLAMP_ARCHIVE_${name}})
  if(JITLAMP_ARCHIVE_${name})
    continue()
  elseif(JITLAMP_DEVELOP)
    report_missing(lib${name}.a "libbz2-dev liblz4-dev liblzma-dev")
  endif()
  add_custom_target(jitlamp_portable VERBATIM COMMAND sh -c
    "echo 'lib${name}.a is missing. Install the static form of lib${name}.' >&2 && false")
  return()
endforeach()

set(extensions_zip ${PROJECT_BINARY_DIR}/extensions.zip)
file(GLOB_RECURSE extension_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/debugger
  debugger/*.py)
list(TRANSFORM extension_files PREPEND ${PROJECT_SOURCE_DIR}/debugger/ OUTPUT_VARIABLE paths)
add_custom_command(OUTPUT ${extensions_zip} DEPENDS ${paths} VERBATIM
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/debugger
  COMMAND ${CMAKE_COMMAND} -E tar cf ${extensions_zip} --format=zip -- ${extension_files})
set_source_files_properties(src/cli/portable/extension.c PROPERTIES
  OBJECT_DEPENDS ${extensions_zip} COMPILE_DEFINITIONS EXTENSIONS_ZIP="${extensions_zip}")
set_source_files_properties(src/cli/portable/zydis.c PROPERTIES
  OBJECT_DEPENDS ${JITLAMP_LIB_Zydis} COMPILE_DEFINITIONS ZYDIS_FILE="${JITLAMP_LIB_Zydis}")

# Naming a part's objects, and not the part, leaves out the shared libraries that it links.
set(replaced "/(debuggers/extension|system/libarchive)[.]c[.]o$")
list(TRANSFORM command_parts REPLACE ".+" "$<FILTER:$<TARGET_OBJECTS:\\0>,EXCLUDE,${replaced}>"
  OUTPUT_VARIABLE objects)
file(GLOB portable_sources CONFIGURE_DEPENDS src/cli/portable/*.c)
add_executable(jitlamp_portable ${portable_sources} ${objects})
target_link_libraries(jitlamp_portable PRIVATE
  jitlamp_common ${archives} Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(jitlamp_portable PRIVATE -s)
add_licences(jitlamp_portable ${archives} ${JITLAMP_LIB_Zydis})
set_target_properties(jitlamp_portable PROPERTIES
  OUTPUT_NAME jitlamp RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable
  EXCLUDE_FROM_ALL $<NOT:$<BOOL:${JITLAMP_DEVELOP}>>)
