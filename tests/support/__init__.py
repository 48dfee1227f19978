"""What the Python tests share. tests/conftest.py turns these into fixtures."""
