add_executable(crash_host host.c generated.c stepping.c traced.c)
target_compile_options(crash_host PRIVATE -O2 -g -fno-optimize-sibling-calls)
target_include_directories(crash_host PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(crash_host PRIVATE jitlamp_static Threads::Threads)
