# The command's reports, with replay.c in place of the sampler.
set(cli ${PROJECT_SOURCE_DIR}/src/cli)
file(GLOB report_sources CONFIGURE_DEPENDS ${cli}/profile/*.c)
set(formats call_tree.c folded.c hot_spots.c pprof.c writer.c)
set(plumbing child.c command.c directories.c guard.c help.c json.c messages.c own_code.c page.c
  spelling.c syntax.c terminal.c)
list(TRANSFORM formats PREPEND ${PROJECT_SOURCE_DIR}/src/tools/profile/)
list(TRANSFORM plumbing PREPEND ${cli}/)
add_executable(profile_replay replay.c ${report_sources} ${formats} ${plumbing})
target_link_libraries(profile_replay PRIVATE jitlamp_tools_objects)
set(page ${PROJECT_BINARY_DIR}/pages/flame_graph.html)
set_source_files_properties(${cli}/profile/flame_graph.c PROPERTIES
  OBJECT_DEPENDS ${page} COMPILE_DEFINITIONS JOINED_PAGE="${page}")
add_dependencies(profile_replay jitlamp) # which joins the page

# What the tests of the sampler run. None of it keeps a frame pointer. A loop that crosses a cache
# line may be slower than its twin, which would spoil a known split of time.
foreach(name manners replacing work)
  add_executable(profile_${name} programs/${name}.c)
  target_compile_options(profile_${name} PRIVATE -O2 -g -fomit-frame-pointer
    -fno-optimize-sibling-calls -falign-loops=64)
  target_link_libraries(profile_${name} PRIVATE jitlamp_static Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
