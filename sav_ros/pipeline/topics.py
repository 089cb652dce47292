"""What a topic's name says about its images."""


def looks_raw(topic: str) -> bool:
    """Whether the name is one that drivers and image_proc give to unrectified images."""
    marks = "raw", "image_color", "image_mono"
    return "rect" not in topic.lower() and any(mark in topic.lower() for mark in marks)
