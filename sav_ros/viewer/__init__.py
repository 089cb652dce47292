"""The page of `sav view`, and its local server."""
