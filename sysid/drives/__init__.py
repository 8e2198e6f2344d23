"""What a motor and its gear add to the rigid bodies' torque: one file for each term, and one row of `table.TERMS`."""
