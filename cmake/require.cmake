# Stops the build with the name of what is missing, and how to get it.
function(report_missing what package)
  message(FATAL_ERROR "${what} is missing. On Debian, run as root: apt-get install ${package}\n"
    "The embedded library alone needs only libc: cmake -DJITLAMP_TOOLS=OFF")
endfunction()

# Sets JITLAMP_LIB_<name>.
function(require_library name header package)
  find_library(JITLAMP_LIB_${name} ${name})
  find_path(JITLAMP_HEADERS_${name} ${header})
  if(NOT JITLAMP_LIB_${name})
    report_missing("lib${name}" ${package})
  elseif(NOT JITLAMP_HEADERS_${name})
    report_missing("<${header}>" ${package})
  endif()
endfunction()

# Makes the install step say that it lacks a part, and why.
function(report_left_out what)
  install(CODE "message(STATUS \"Left out: ${what}\")")
endfunction()
