"""Lumps to tables and back."""
