from wenmai.training.options import Options


class DistillOptions(Options):
    """Teaching a small model from a larger one."""

    teacher: str
