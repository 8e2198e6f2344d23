"""The three ways in which ROS stores a bag. Each is read from start to end, with no need of its index."""
