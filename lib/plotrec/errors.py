"""Failures that users can act on. Each message is one line that names the cause."""


class PlotrecError(Exception):
    exit_status = 1
    retry_may_help = False


class InputError(PlotrecError):
    """Bad input or settings."""

    exit_status = 2


class MissingInputError(InputError):
    """An input that is not there, perhaps only because its feed is late."""

    retry_may_help = True


class ClusterError(PlotrecError):
    """The cluster or the network let the run down."""

    retry_may_help = True


class GateError(PlotrecError):
    """The quality gate kept a release from being published."""

    exit_status = 3


class BusyError(PlotrecError):
    """Another run holds the output."""

    exit_status = 4
    retry_may_help = True
