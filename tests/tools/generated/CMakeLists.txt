add_executable(generated_host host.c)
target_compile_options(generated_host PRIVATE -O1 -g)

add_executable(churning_host churning_host.c)
target_compile_options(churning_host PRIVATE -O1 -g)
target_link_libraries(churning_host PRIVATE jitlamp_static Threads::Threads)
