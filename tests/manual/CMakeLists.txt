add_python_test(test_code.py)
add_python_test(test_commands.py)
