add_python_test(test_check_layers.py)
