add_executable(leaky gzip_sink.c main.c objects.c snapshot.c)
target_link_libraries(leaky PRIVATE jitlamp_static ${JITLAMP_LIB_z})
