# Linked into the command and the fuzzer only, so that libjitlamp-tools needs no libdw.
find_library(JITLAMP_LIB_dw dw)
if(NOT JITLAMP_LIB_dw)
  message(FATAL_ERROR "libdw is missing. Run `scripts/ensure-packages build`.")
endif()
file(GLOB crash_sources CONFIGURE_DEPENDS *.c)
add_library(jitlamp_crash_objects OBJECT ${crash_sources})
target_link_libraries(jitlamp_crash_objects PUBLIC jitlamp_common ${JITLAMP_LIB_dw} ${JITLAMP_LIB_elf})
target_link_libraries(jitlamp PRIVATE jitlamp_crash_objects)
