# One Debian package of all that is installed. `make deb` runs CPack.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The jitlamp project")
set(CPACK_PACKAGE_DESCRIPTION "A C library and one command for JITs, VMs and compilers: debugging of
generated code, debug info, symbolizing, tracepoints and heap snapshots.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# dpkg-shlibdeps finds what is linked. The rest is loaded or run on demand, and `jitlamp gdb` is
# the main job. gdb-minimal also provides gdb, but has no Python; a version rules it out.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gdb (>= 13), libarchive13, libgcc-s1")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libdebuginfod1)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "lldb-19, python3-lldb-19, linux-perf, luajit, lua5.4")
include(CPack)
