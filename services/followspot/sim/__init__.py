"""A simulated robot, and the room and people that its camera sees."""
