"""Who can see whom, in plan: arrays in, arrays out. docs/reject.md explains the method.

Start at safety.py, which runs the whole, and go on to visibility.py for the geometry.
"""
