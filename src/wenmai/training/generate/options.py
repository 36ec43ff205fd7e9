from wenmai.training.options import Options


class GenerateOptions(Options):
    """Training a model that writes text."""
