"""JSON Schemas of the files that users write, for editors. `optest validate` checks more."""
