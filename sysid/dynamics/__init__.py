"""The symbolic regressor, base parameters and drive terms; a straight-line program and its printers."""
