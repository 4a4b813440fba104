"""A package for each family. Every `Op` at the top level of its modules is in the catalogue."""
