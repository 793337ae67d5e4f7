"""What ends a motion early."""


class Fault(Exception):  # noqa: N818
    """A reason to brake, or to refuse a start. The message is for the operator."""
