# A detector's box in the left image, in pixels: its top left and bottom right corners.
float64 x1
float64 y1
float64 x2
float64 y2
