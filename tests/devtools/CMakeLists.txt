add_python_test(test_oracle.py)
