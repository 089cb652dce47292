"""Calling `sav` as a user does."""

from click.testing import CliRunner

from sav_ros.cli import main


def sav(*arguments, status=0):
    """The result, once its exit status is checked. A traceback fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(*arguments):
    """What a command that must fail says."""
    return sav(*arguments, status=1).output
