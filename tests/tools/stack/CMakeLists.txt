foreach(name racing server shapes)
  add_executable(stack_${name} ${name}.c)
  target_compile_options(stack_${name} PRIVATE -O2 -g -fno-optimize-sibling-calls)
  target_link_libraries(stack_${name} PRIVATE Threads::Threads)
endforeach()

add_executable(stack_caller caller.c)
target_link_libraries(stack_caller PRIVATE jitlamp_stacks_objects jitlamp_tools_objects
  jitlamp_derive_objects)
