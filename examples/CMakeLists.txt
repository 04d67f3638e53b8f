add_executable(shortest shortest.c)
target_link_libraries(shortest PRIVATE jitlamp_static)

add_executable(bank hang/bank.c)
target_compile_options(bank PRIVATE -g -O0)
target_link_libraries(bank PRIVATE Threads::Threads)

# The toy has one assembler.
if(JITLAMP_TARGET_IS_X86_64)
  file(GLOB toy_sources CONFIGURE_DEPENDS toy/*.c)
  add_executable(toy ${toy_sources})
  target_link_libraries(toy PRIVATE jitlamp_static)
endif()

# Two real clients of libjitlamp-derive. The demo and the tests need them, and nothing else does.
if(JITLAMP_TOOLS AND JITLAMP_DEVELOP)
  require_library(pcre2-8 pcre2.h libpcre2-dev)
endif()
find_library(JITLAMP_LIB_pcre2-8 pcre2-8)
if(JITLAMP_TOOLS AND JITLAMP_TARGET_IS_X86_64 AND JITLAMP_LIB_pcre2-8)
  add_library(pcre2_client OBJECT pcre2/describe.c)
  target_link_libraries(pcre2_client PUBLIC jitlamp_static jitlamp_derive ${JITLAMP_LIB_pcre2-8})
  add_executable(pcre2-match pcre2/main.c)
  target_link_libraries(pcre2-match PRIVATE pcre2_client)
endif()
if(JITLAMP_TOOLS AND JITLAMP_TARGET_IS_X86_64 AND JITLAMP_LIB_asmjit AND CMAKE_CXX_COMPILER_LOADED)
  add_library(asmjit_client OBJECT asmjit/debug_info.cpp)
  target_compile_definitions(asmjit_client PUBLIC ASMJIT_STATIC)
  target_link_libraries(asmjit_client PUBLIC jitlamp_static jitlamp_derive ${JITLAMP_LIB_asmjit})
  add_executable(asmjit-energy asmjit/main.cpp)
  target_compile_definitions(asmjit-energy PRIVATE
    SOURCE_PATH="${CMAKE_CURRENT_SOURCE_DIR}/asmjit/energy.src")
  target_link_libraries(asmjit-energy PRIVATE asmjit_client)
endif()

# It compresses with zlib, which a build of the embedded library alone does not need.
if(JITLAMP_TOOLS)
  add_subdirectory(heap)
endif()
