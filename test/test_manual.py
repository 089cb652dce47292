"""The manual against the code."""

import re
from pathlib import Path

import pytest
import yaml

from sav_ros.nodes.settings import (
    LaunchSettings,
    PointNodeSettings,
    ReplaySettings,
    StereoNodeSettings,
)
from sav_ros.pipeline.packing import TOPICS

ROOT = Path(__file__).parents[1]
NODES = (ROOT / "docs/nodes.md").read_text()
KINDS = StereoNodeSettings, PointNodeSettings, ReplaySettings, LaunchSettings


def row(name, rule):
    default = str(rule.default).lower() or '""'
    values = ", ".join(map(str, rule.choices)) or rule.allowed.removeprefix("from ")
    return f"| `{name}` | {default} | {values} | {rule.description} |"


def test_the_parameter_tables_are_the_settings():
    listed = re.findall(r"^\| `.*", NODES.partition("## Parameters")[2], re.MULTILINE)
    assert sorted(listed) == sorted({row(*each) for kind in KINDS for each in kind.rules()})


def test_every_topic_is_listed():
    assert [topic for topic in TOPICS if not re.search(f"`/?{topic}`", NODES)] == []


def test_the_commented_parameters_are_the_defaults():
    lines = re.findall(r"^ +# (\w+: \S+)$", (ROOT / "config/stereo.yaml").read_text(), re.MULTILINE)
    shown = yaml.safe_load("\n".join(lines))
    assert len(shown) > 5
    assert shown.items() <= StereoNodeSettings().values().items()


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor.replace("-", " ") in headings
