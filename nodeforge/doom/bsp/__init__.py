"""The BSP tree: arrays in, arrays out."""
