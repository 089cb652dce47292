"""From the fields of camera messages to the fields of depth messages, without ROS."""
