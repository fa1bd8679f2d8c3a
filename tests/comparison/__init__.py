"""The parts of tests/differential."""
