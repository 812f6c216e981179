"""The rules of PyPI that files alone can decide. `pypi_rules` applies them."""
