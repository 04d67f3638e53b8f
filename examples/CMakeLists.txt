add_executable(shortest shortest.c)
target_link_libraries(shortest PRIVATE jitlamp_static)

# The toy has one assembler. The compiler is asked, as it may be a cross compiler.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" JITLAMP_TARGET_IS_X86_64)
if(JITLAMP_TARGET_IS_X86_64)
  file(GLOB toy_sources CONFIGURE_DEPENDS toy/*.c)
  add_executable(toy ${toy_sources})
  target_link_libraries(toy PRIVATE jitlamp_static)
endif()
