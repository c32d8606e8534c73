"""From brushes to a tree: its planes, portals, inside and areas.

pipeline/stages.py calls these modules, and shows their order.
"""
