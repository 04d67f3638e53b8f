# libjitlamp-derive, libjitlamp-tools, and the command.
require_library(deflate libdeflate.h libdeflate-dev)
require_library(iberty libiberty/demangle.h libiberty-dev)
require_library(jansson jansson.h libjansson-dev)
require_library(xxhash xxhash.h libxxhash-dev)
require_library(z zlib.h zlib1g-dev)
require_library(zstd zstd.h libzstd-dev)
require_library(Zycore Zycore/Types.h libzycore-dev)
require_library(Zydis Zydis/Zydis.h libzydis-dev)
require_library(archive archive.h libarchive-dev) # loaded on demand
require_library(debuginfod elfutils/debuginfod.h libdebuginfod-dev) # loaded on demand

# add_part(NAME SOURCES pattern... LIBRARIES library...) makes jitlamp_NAME_objects.
function(add_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS ${part_SOURCES})
  add_library(jitlamp_${name}_objects OBJECT ${sources})
  target_link_libraries(jitlamp_${name}_objects PUBLIC jitlamp_common ${part_LIBRARIES})
  set_target_properties(jitlamp_${name}_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

file(GLOB common_sources CONFIGURE_DEPENDS src/containers/*.c src/format/*.c src/base/status.c
  src/base/write_signals.c)
add_library(jitlamp_common STATIC ${common_sources})
target_include_directories(jitlamp_common PUBLIC include src)
set_target_properties(jitlamp_common PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_part(derive SOURCES src/derive/*.c LIBRARIES ${JITLAMP_LIB_Zydis})
add_part(tools
  SOURCES src/tools/system/*.c src/tools/elf/*.c src/tools/dwarf/*.c src/tools/symbolize/*.c
    src/tools/symbolize/table/*.c
    src/tools/index/*.c src/tools/snapshot/*.c src/tools/snapshot/graph/*.c
    src/tools/snapshot/formats/*.c src/tools/snapshot/formats/*/*.c
  LIBRARIES ${JITLAMP_LIB_deflate} ${JITLAMP_LIB_zstd} ${JITLAMP_LIB_xxhash} ${JITLAMP_LIB_iberty}
    ${JITLAMP_LIB_z} ${JITLAMP_LIB_jansson} Threads::Threads ${CMAKE_DL_LIBS})
add_part(stacks
  SOURCES src/tools/process/*.c src/tools/process/*/*.c src/tools/generated/*.c
    src/tools/unwind/*.c src/tools/languages/*.c src/tools/languages/*/*.c src/tools/stacks/*.c
  LIBRARIES ${JITLAMP_LIB_Zydis})
# Only the command and the fuzzers link these.
add_part(events SOURCES src/tools/events/*.c LIBRARIES ${JITLAMP_LIB_jansson})
add_part(tracer SOURCES src/tools/tracer/*.c)
add_part(profile SOURCES src/tools/profile/*.c)
add_part(query SOURCES src/tools/snapshot/query/*.c
  LIBRARIES ${JITLAMP_LIB_jansson} ${JITLAMP_LIB_xxhash})

# Shared only: their internal names, and libiberty's, would clash with a host's own.
foreach(part derive tools)
  add_library(jitlamp_${part} SHARED)
  target_link_libraries(jitlamp_${part} PRIVATE jitlamp_${part}_objects)
  publish_library(jitlamp_${part} ${part} jitlamp-${part})
  version_library(jitlamp_${part} 0 ${PROJECT_SOURCE_DIR}/src/${part}/libjitlamp-${part}.map)
endforeach()
target_link_libraries(jitlamp_tools PRIVATE jitlamp_stacks_objects jitlamp_derive_objects)

# The portable command, in portable.cmake, is linked from these same objects.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS
  src/cli/*.c src/tools/export/*.c src/tools/audit/*.c)
list(FILTER command_sources EXCLUDE REGEX "/src/cli/portable/[^/]*$")
add_library(jitlamp_command_objects OBJECT ${command_sources})
target_link_libraries(jitlamp_command_objects PRIVATE jitlamp_common)
set(command_parts command tools derive events tracer stacks query profile)
list(TRANSFORM command_parts REPLACE ".+" "jitlamp_\\0_objects")
add_executable(jitlamp)
target_link_libraries(jitlamp PRIVATE ${command_parts})

# Gives a command the text that `jitlamp --licences` prints, for the libraries that it holds.
function(add_licences command)
  set(text ${PROJECT_BINARY_DIR}/${command}_licences.txt)
  set(source ${PROJECT_BINARY_DIR}/${command}_licences.c)
  set(script ${PROJECT_SOURCE_DIR}/scripts/licences)
  add_custom_command(OUTPUT ${text} DEPENDS ${script} ${PROJECT_SOURCE_DIR}/LICENSE ${ARGN} VERBATIM
    COMMAND ${script} ${text} ${ARGN})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/licences.c.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${text})
  target_sources(${command} PRIVATE ${source})
endfunction()
add_licences(jitlamp ${JITLAMP_LIB_iberty})

# Joins an HTML page into one file, which `source` embeds with EMBED_PAGE of src/cli/page.h.
function(add_page source markup)
  get_filename_component(name ${markup} NAME)
  set(joined ${PROJECT_BINARY_DIR}/pages/${name})
  set(script ${PROJECT_SOURCE_DIR}/cmake/join_page.cmake)
  file(GLOB_RECURSE parts CONFIGURE_DEPENDS src/cli/*.css src/cli/*.html src/cli/*.js)
  add_custom_command(OUTPUT ${joined} DEPENDS ${markup} ${parts} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DMARKUP=${PROJECT_SOURCE_DIR}/${markup} -DOUTPUT=${joined} -P ${script})
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS ${joined} COMPILE_DEFINITIONS JOINED_PAGE="${joined}")
endfunction()
add_page(src/cli/heap/report.c src/cli/heap/page/report.html)
add_page(src/cli/profile/flame_graph.c src/cli/profile/page/flame_graph.html)

set(completion ${PROJECT_SOURCE_DIR}/src/cli/completion)
set_source_files_properties(${completion}/completion.c PROPERTIES
  OBJECT_DEPENDS "${completion}/jitlamp.bash;${completion}/jitlamp.zsh"
  COMPILE_DEFINITIONS SCRIPT_DIRECTORY="${completion}")

# The command finds the debugger extensions relative to itself.
file(RELATIVE_PATH bin_to_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/jitlamp)
set_source_files_properties(src/cli/debuggers/extension.c PROPERTIES
  COMPILE_DEFINITIONS JITLAMP_BIN_TO_DATA="${bin_to_data}")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/debugger ${PROJECT_BINARY_DIR}/share/jitlamp SYMBOLIC)

# The drop-ins are the command under other names. Those in links/ are for installing.
file(RELATIVE_PATH libexec_to_command ${CMAKE_INSTALL_FULL_LIBEXECDIR}/jitlamp
  ${CMAKE_INSTALL_FULL_BINDIR}/jitlamp)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/jitlamp ${PROJECT_BINARY_DIR}/links)
foreach(name addr2line llvm-symbolizer)
  file(CREATE_LINK ../../jitlamp ${PROJECT_BINARY_DIR}/libexec/jitlamp/${name} SYMBOLIC)
  file(CREATE_LINK ${libexec_to_command} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
endforeach()

# The man page quotes each --help, so the command has to run here.
if(NOT CMAKE_CROSSCOMPILING)
  set(man_page ${PROJECT_BINARY_DIR}/jitlamp.1)
  set(man_sources ${PROJECT_SOURCE_DIR}/scripts/man-page ${PROJECT_SOURCE_DIR}/docs/jitlamp.1.in)
  add_custom_command(OUTPUT ${man_page} DEPENDS jitlamp ${man_sources} VERBATIM
    COMMAND ${man_sources} $<TARGET_FILE:jitlamp> ${man_page})
  add_custom_target(jitlamp_man_page ALL DEPENDS ${man_page})
endif()
