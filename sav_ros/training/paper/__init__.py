"""Training the Stereo Any Video network."""
