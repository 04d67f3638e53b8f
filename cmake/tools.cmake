# libjitlamp-derive, libjitlamp-tools, and the command.
foreach(library deflate zstd xxhash iberty jansson elf Zydis)
  find_library(JITLAMP_LIB_${library} ${library})
  if(NOT JITLAMP_LIB_${library})
    message(FATAL_ERROR "lib${library} is missing. Run `scripts/ensure-packages build`, or pass "
      "-DJITLAMP_TOOLS=OFF to build the embedded library alone.")
  endif()
endforeach()

file(GLOB common_sources CONFIGURE_DEPENDS src/containers/*.c src/format/*.c src/base/status.c)
file(GLOB derive_sources CONFIGURE_DEPENDS src/derive/*.c)
file(GLOB tools_sources CONFIGURE_DEPENDS src/tools/*/*.c)
list(FILTER tools_sources EXCLUDE REGEX "/src/tools/(export|audit|events|crash)/")
add_library(jitlamp_common STATIC ${common_sources})
target_include_directories(jitlamp_common PUBLIC include src)
add_library(jitlamp_derive_objects OBJECT ${derive_sources})
target_link_libraries(jitlamp_derive_objects PUBLIC jitlamp_common ${JITLAMP_LIB_Zydis})
add_library(jitlamp_tools_objects OBJECT ${tools_sources})
target_link_libraries(jitlamp_tools_objects PUBLIC jitlamp_common ${JITLAMP_LIB_deflate}
  ${JITLAMP_LIB_zstd} ${JITLAMP_LIB_xxhash} ${JITLAMP_LIB_iberty} Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(jitlamp_common jitlamp_derive_objects jitlamp_tools_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# Shared only: their internal names, and libiberty's, would clash with a host's own.
foreach(part derive tools)
  set(script ${PROJECT_SOURCE_DIR}/src/${part}/libjitlamp-${part}.map)
  add_library(jitlamp_${part} SHARED)
  target_link_libraries(jitlamp_${part} PRIVATE jitlamp_${part}_objects)
  target_include_directories(jitlamp_${part} INTERFACE include)
  target_link_options(jitlamp_${part} PRIVATE "LINKER:--version-script=${script}")
  set_target_properties(jitlamp_${part} PROPERTIES OUTPUT_NAME jitlamp-${part}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${script})
  configure_file(cmake/jitlamp-${part}.pc.in jitlamp-${part}.pc @ONLY)
  install(TARGETS jitlamp_${part})
  install(FILES ${PROJECT_BINARY_DIR}/jitlamp-${part}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

# The command, which finds the debugger extensions relative to itself.
set(data_directory ${CMAKE_INSTALL_DATADIR}/jitlamp)
file(RELATIVE_PATH bin_to_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/jitlamp)
file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c src/tools/export/*.c src/tools/audit/*.c)
file(GLOB events_sources CONFIGURE_DEPENDS src/tools/events/*.c)
add_library(jitlamp_events_objects OBJECT ${events_sources})
target_link_libraries(jitlamp_events_objects PUBLIC jitlamp_common)
add_executable(jitlamp ${command_sources})
target_link_libraries(jitlamp PRIVATE jitlamp_tools_objects jitlamp_derive_objects
  jitlamp_events_objects ${JITLAMP_LIB_jansson} ${JITLAMP_LIB_elf})
target_compile_definitions(jitlamp PRIVATE JITLAMP_BIN_TO_DATA="${bin_to_data}")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/debugger ${PROJECT_BINARY_DIR}/share/jitlamp SYMBOLIC)

add_subdirectory(src/tools/snapshot)
add_subdirectory(src/tools/crash)

# The drop-ins are the command under other names.
file(RELATIVE_PATH libexec_to_command ${CMAKE_INSTALL_FULL_LIBEXECDIR}/jitlamp
  ${CMAKE_INSTALL_FULL_BINDIR}/jitlamp)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/jitlamp ${PROJECT_BINARY_DIR}/links)
foreach(name addr2line llvm-symbolizer)
  file(CREATE_LINK ../../jitlamp ${PROJECT_BINARY_DIR}/libexec/jitlamp/${name} SYMBOLIC)
  file(CREATE_LINK ${libexec_to_command} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
endforeach()

install(TARGETS jitlamp)
install(DIRECTORY ${PROJECT_BINARY_DIR}/links/ DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/jitlamp)
install(DIRECTORY debugger/ DESTINATION ${data_directory} PATTERN __pycache__ EXCLUDE)
