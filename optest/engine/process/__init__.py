"""Worker processes, and the memory and messages that they share with a runner."""
