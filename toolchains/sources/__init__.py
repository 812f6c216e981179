"""Where packages come from: conda-forge, PyPI and npm."""
