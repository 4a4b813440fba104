"""`optest check`: exams that are fitted to each kernel."""
