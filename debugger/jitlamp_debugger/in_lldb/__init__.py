"""The lldb extension, for hosts that embed jitlamp.

At each stop it loads what the host lists. lldb tells a script nothing when a breakpoint is set or
the process resumes, so each stop also asks the host to report its next function, and the
breakpoints are read then."""
