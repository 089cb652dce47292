"""ROS parameters, derived from a settings class."""

from collections.abc import Callable
from typing import Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from sav_ros.errors import SavError
from sav_ros.settings import Settings

S = TypeVar("S", bound=Settings)


class Parameters(Generic[S]):
    """Declares a parameter for each setting, and keeps `settings` up to date."""

    def __init__(self, node: Node, kind: type[S], apply: Callable[[S], None] | None = None) -> None:
        """`apply` gets each run-time change before it holds, and refuses it with a `SavError`.

        Without it, the parameters are read-only.
        """
        values = {}
        for name, rule in kind.rules():
            # Dynamically typed, so that `baseline:=1` may stand for 1.0. The rule checks the type.
            descriptor = ParameterDescriptor(
                description=rule.description,
                additional_constraints=rule.allowed,
                dynamic_typing=True,
                read_only=apply is None,
            )
            values[name] = node.declare_parameter(name, rule.default, descriptor).value
        self.settings = kind.named(values)
        self._apply = apply
        node.add_on_set_parameters_callback(self._change)

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in dict(self.settings.rules())}
        try:
            changed = self.settings.named(self.settings.values() | changes)
            if self._apply and changed != self.settings:
                self._apply(changed)
        except SavError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = changed
        return SetParametersResult(successful=True)
