"""An embedding table: the first layer of every encoder but a Transformer."""

from torch import Tensor, nn

from wenmai.training.encoders import Encoder


class Vectors(Encoder):
    """Starts from `table`, [tokens, width], centred and scaled to the unit variance that layers expect."""

    def __init__(self, table: Tensor, *, dropout: float = 0) -> None:
        super().__init__()
        centred = table - table.mean(0)
        self.table = nn.Embedding.from_pretrained(centred / centred.std().clamp(min=1e-6), freeze=False)
        self.dropout, self.width = nn.Dropout(dropout), table.shape[1]

    def forward(self, ids: Tensor, lengths: Tensor, segments: Tensor | None = None) -> Tensor:
        states: Tensor = self.dropout(self.table(ids))
        return states
