"""Exams: the tests that optest draws for what a case leaves open."""
