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

# A module for any Lua of each ABI, and hosts that have Lua as a library and linked in.
function(add_lua_frames runtime library)
  find_library(JITLAMP_LIB_${runtime} ${library} REQUIRED)
  find_library(JITLAMP_ARCHIVE_${runtime} lib${library}.a REQUIRED)
  add_library(frames_${runtime} MODULE programs/lua_native.c)
  add_executable(frames_${runtime}_host programs/lua_native.c programs/lua_host.c)
  add_executable(frames_${runtime}_stripped programs/lua_native.c programs/lua_host.c)
  target_link_libraries(frames_${runtime}_host PRIVATE ${JITLAMP_LIB_${runtime}})
  target_link_libraries(frames_${runtime}_stripped PRIVATE ${JITLAMP_ARCHIVE_${runtime}} m
    ${CMAKE_DL_LIBS})
  target_link_options(frames_${runtime}_stripped PRIVATE -s)
  foreach(target frames_${runtime} frames_${runtime}_host frames_${runtime}_stripped)
    target_include_directories(${target} SYSTEM PRIVATE ${JITLAMP_INCLUDE_${runtime}})
    target_compile_options(${target} PRIVATE -O1 -g -fno-optimize-sibling-calls)
    target_link_libraries(${target} PRIVATE Threads::Threads)
  endforeach()
endfunction()

add_lua_frames(luajit luajit-5.1)
add_lua_frames(lua54 lua5.4)

add_library(frames_node MODULE programs/node/addon.c)
target_compile_options(frames_node PRIVATE -O1 -g -fno-optimize-sibling-calls)
