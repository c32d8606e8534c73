"""Which clusters of a Quake 3 map may see which, from the portals between them.

Start at visibility.py. Here a portal is one-way: each opening between two clusters makes two.
"""
