"""What an op is made of: its record, attrs, shapes, bounds, data and conventions."""
