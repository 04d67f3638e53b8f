# Makes one file of an HTML page and the markup, style sheets and scripts that it refers to.
# Usage: cmake -DMARKUP=page.html -DOUTPUT=joined.html -P join_page.cmake
get_filename_component(folder ${MARKUP} DIRECTORY)
file(READ ${MARKUP} page)

function(inline_files pattern before after)
  string(REGEX MATCHALL "${pattern}" elements "${page}")
  foreach(element IN LISTS elements)
    string(REGEX REPLACE "${pattern}" "\\1" name "${element}")
    file(READ ${folder}/${name} content)
    string(REPLACE "${element}" "${before}${content}${after}" page "${page}")
  endforeach()
  set(page "${page}" PARENT_SCOPE)
endfunction()

inline_files("<!-- include ([^ ]+) -->\n" "" "")
inline_files("<link rel=\"stylesheet\" href=\"([^\"]+)\">" "<style>\n" "</style>")
inline_files("<script src=\"([^\"]+)\"></script>" "<script>\n" "</script>")
file(WRITE ${OUTPUT} "${page}")
