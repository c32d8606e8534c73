"""UDMF: maps as text."""
