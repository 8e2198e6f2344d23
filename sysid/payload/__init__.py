"""The parts of `identify_payload`: still poses, the balance of old and new, and the result."""
