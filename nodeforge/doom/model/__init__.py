"""The tables that every layer shares."""
