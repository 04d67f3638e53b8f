add_python_test(test_matrix.py)
