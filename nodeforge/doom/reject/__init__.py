"""Who can see whom, in plan: arrays in, arrays out. docs/reject.md explains the method."""
