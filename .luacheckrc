max_line_length = 100
-- These programs need a function of each kind, globals among them, and `native` is their host's.
files["tests/tools/frames/programs"] = {globals = {"judged", "exported", "native"}}
