"""Runs outside programs."""
