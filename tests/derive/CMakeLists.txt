add_library(derive_verifier OBJECT verifier.c)
target_include_directories(derive_verifier PUBLIC ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/examples)
add_library(derive_random_program OBJECT random_program.cpp)
target_link_libraries(derive_random_program PUBLIC derive_verifier asmjit_client)

add_executable(verify_pcre2 verify_pcre2.c)
target_link_libraries(verify_pcre2 PRIVATE derive_verifier pcre2_client)
add_executable(verify_asmjit verify_asmjit.cpp)
target_link_libraries(verify_asmjit PRIVATE derive_verifier derive_random_program asmjit_client)
add_executable(derive_workload workload.cpp)
target_link_libraries(derive_workload PRIVATE derive_random_program asmjit_client ${JITLAMP_LIB_Zydis})
