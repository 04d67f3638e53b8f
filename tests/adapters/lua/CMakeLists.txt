# A host with a libjitlamp of its own, which the module then shares.
function(add_lua_host runtime abi library)
  find_library(JITLAMP_LIB_${runtime} ${library} REQUIRED)
  add_executable(lua_host_${runtime} host.c)
  target_include_directories(lua_host_${runtime} SYSTEM PRIVATE ${JITLAMP_INCLUDE_${runtime}})
  target_link_libraries(lua_host_${runtime} PRIVATE jitlamp_shared ${JITLAMP_LIB_${runtime}}
    Threads::Threads)
  set_target_properties(lua_host_${runtime} PROPERTIES OUTPUT_NAME host_${abi})
endfunction()

add_lua_host(luajit 5.1 luajit-5.1)
add_lua_host(lua54 5.4 lua5.4)

add_python_test(test_heap.py)
add_python_test(test_leaks.py)
add_python_test(test_traces.py)
add_python_test(test_installed.py)
add_python_test(test_crash.py)
