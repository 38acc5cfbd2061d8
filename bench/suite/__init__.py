"""The parts of bench/library.py. Each module of cases has a list of them, CASES."""
