# What is installed. Each file finds the others relative to itself, so the tree can move.
include(CMakePackageConfigHelpers)

function(install_pkg_config name description more)
  file(RELATIVE_PATH library_directory ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH include_directory ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  string(REGEX REPLACE "[^/]+" ".." pkgconfig_to_prefix ${library_directory}/pkgconfig)
  configure_file(cmake/jitlamp.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# The Python module is compiled for one version of Python, so it is installed as sources.
function(install_python_package)
  set(package ${PROJECT_BINARY_DIR}/jitlamp-python.tar.gz)
  set(script ${PROJECT_SOURCE_DIR}/cmake/python_package.cmake)
  file(GLOB sources CONFIGURE_DEPENDS adapters/python/*.py adapters/python/*.toml adapters/python/*.pth
    adapters/python/jitlamp/*.py* adapters/python/native/* include/jitlamp/* src/base/*
    src/format/* src/runtime/heap/*)
  add_custom_command(OUTPUT ${package} DEPENDS ${script} ${sources} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${package} -P ${script})
  add_custom_target(jitlamp_python_package ALL DEPENDS ${package})
  install(FILES ${package} DESTINATION ${CMAKE_INSTALL_DATADIR}/jitlamp)
endfunction()

set(libraries jitlamp_static jitlamp_shared)
install_pkg_config(jitlamp "${PROJECT_DESCRIPTION}"
  "Libs.private: -pthread -ldl ${JITLAMP_EXPORT_FLAG}")
install(DIRECTORY include/jitlamp TYPE INCLUDE)

# The manual, with the examples and the headers where its links expect them.
set(manual ${CMAKE_INSTALL_DATAROOTDIR}/doc/jitlamp)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${manual})
install(DIRECTORY docs DESTINATION ${manual} FILES_MATCHING PATTERN *.md PATTERN *.png)
install(DIRECTORY examples include DESTINATION ${manual}
  PATTERN demo*.py EXCLUDE PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)

if(JITLAMP_TOOLS)
  list(APPEND libraries jitlamp_derive jitlamp_tools)
  install_pkg_config(jitlamp-derive "Frame rules and variable locations from finished code"
    "Requires: jitlamp")
  install_pkg_config(jitlamp-tools "Index and symbolize DWARF, and read stacks and heap snapshots" "")
  install(TARGETS jitlamp)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/links/ DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/jitlamp)
  install(DIRECTORY debugger/ DESTINATION ${CMAKE_INSTALL_DATADIR}/jitlamp
    PATTERN __pycache__ EXCLUDE)
  install_python_package()
  install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${completion}/jitlamp.bash RENAME jitlamp
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  # Under /usr, Debian's zsh looks in a folder of its own. The prefix is known only when installing.
  install(CODE [[
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES "/usr$" AND EXISTS /etc/debian_version)
      set(zsh_folder vendor-completions)
    endif()]])
  install(FILES ${completion}/jitlamp.zsh RENAME _jitlamp
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder})
endif()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/jitlamp)
install(TARGETS ${libraries} EXPORT jitlamp-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT jitlamp-targets NAMESPACE jitlamp:: DESTINATION ${package_directory})
# A program keeps working with every later release.
write_basic_package_version_file(jitlamp-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/jitlamp-config.cmake ${PROJECT_BINARY_DIR}/jitlamp-config-version.cmake
  DESTINATION ${package_directory})

# These come last, where they are seen. adapters/lua adds its own.
if(NOT JITLAMP_TOOLS)
  report_left_out("all but the embedded library, since JITLAMP_TOOLS is off")
  return()
endif()
if(NOT man_page)
  report_left_out("the man page, since a cross build cannot run the command to make it")
endif()
report_left_out("the Python module, which pip builds for each Python: \
pip install \${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/jitlamp/jitlamp-python.tar.gz")
