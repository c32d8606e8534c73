"""How a map plays with its built lumps. `build` and `check` share all that is here."""
