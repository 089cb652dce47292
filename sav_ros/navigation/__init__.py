"""What a robot needs from depth: the floor, what to avoid, a scan, and whether it can see."""
