"""`python -m sav_ros` is the `sav` command."""

from sav_ros.cli import main

main(prog_name="sav")
