max_line_length = 100
