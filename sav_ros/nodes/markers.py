"""Measurements as RViz markers."""

from typing import Any

from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

_MAX_LABELS = 100


def markers_of(header: Any, measurements: list[Any]) -> Any:
    """A line for each accepted Measurement, with its length. They replace the last request's."""
    accepted = [each for each in measurements if each.accepted]
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    style = {"header": header, "color": ColorRGBA(r=1.0, g=0.85, a=1.0)}
    if accepted:
        ends = [end.position for each in accepted for end in (each.start, each.end)]
        markers.append(Marker(ns="segments", type=Marker.LINE_LIST, points=ends, **style))
        markers[-1].scale.x = 0.003 * min(each.range for each in accepted)
    for number, each in enumerate(accepted[:_MAX_LABELS]):
        text = f"{each.length:.3f}+-{each.uncertainty:.3f}m"
        label = Marker(ns="lengths", id=number, type=Marker.TEXT_VIEW_FACING, text=text, **style)
        label.pose.position, label.scale.z = each.midpoint, 0.03 * each.range
        markers.append(label)
    return MarkerArray(markers=markers)
