add_library(frames_native MODULE programs/native.c)
target_compile_options(frames_native PRIVATE -O1 -g -fno-optimize-sibling-calls)
target_link_libraries(frames_native PRIVATE Threads::Threads)

# Without a JDK there is no such library, and the tests that need it fail.
find_path(JITLAMP_JNI_HEADERS jni.h PATHS /usr/lib/jvm/default-java/include)
if(JITLAMP_JNI_HEADERS)
  add_library(frames_java MODULE programs/java/waiting.c)
  target_include_directories(frames_java SYSTEM PRIVATE ${JITLAMP_JNI_HEADERS} ${JITLAMP_JNI_HEADERS}/linux)
  target_compile_options(frames_java PRIVATE -O1 -g -fno-optimize-sibling-calls)
endif()
