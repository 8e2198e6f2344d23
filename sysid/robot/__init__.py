"""What an arm is: joints, bodies and drives, and the descriptions that they are read from."""
