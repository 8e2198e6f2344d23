"""The ways to describe an arm. `table` lists them."""
