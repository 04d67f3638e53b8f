add_library(frames_native MODULE programs/native.c)
target_compile_options(frames_native PRIVATE -O1 -g -fno-optimize-sibling-calls)
target_link_libraries(frames_native PRIVATE Threads::Threads)
