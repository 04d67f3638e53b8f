# The reader and the analysis are in libjitlamp-tools, with the rest of src/tools.
find_library(JITLAMP_LIB_z z REQUIRED)
target_link_libraries(jitlamp_tools_objects PUBLIC ${JITLAMP_LIB_z} ${JITLAMP_LIB_jansson})

# The questions that only the command asks, and the page that `heap report` fills in.
file(GLOB query_sources CONFIGURE_DEPENDS query/*.c)
target_sources(jitlamp PRIVATE ${query_sources})
set(report_page ${PROJECT_SOURCE_DIR}/src/cli/heap_report.html)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/cli/heap_report.c TARGET_DIRECTORY jitlamp
  PROPERTIES OBJECT_DEPENDS ${report_page} COMPILE_DEFINITIONS REPORT_PAGE="${report_page}")
