"""Style training. `job`, `recipe`, `steps` and `stored_names` can be imported without torch."""
