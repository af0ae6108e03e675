"""The strong board: finds people in the regions, tracks them, and chooses the target."""
