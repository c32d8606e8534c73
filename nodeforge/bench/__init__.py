"""Racing node builders on a corpus of maps, and judging what they write.

`run` leads the way. For each WAD that `corpus` reads, `race` runs the `commands` in turn, each as a
`process` in a `scratch` folder. `judge` makes `results` of that, for `table` and `plot` to show.
"""
