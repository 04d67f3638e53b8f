"""Tests on the runtimes and toolchains of conda-forge. `make test-all` runs them."""
