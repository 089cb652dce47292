# Pixels from the centre of the first one: x to the right, y down.
float64 x
float64 y
