from wenmai.training.options import Options


class PretrainOptions(Options):
    """Pretraining a base on plain text."""
