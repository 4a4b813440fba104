"""Records for the user's own ops: functions, modules, and problems in KernelBench's form."""
