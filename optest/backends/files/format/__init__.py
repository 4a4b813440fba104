"""Reads a backend file into entries, and checks them against their ops."""
