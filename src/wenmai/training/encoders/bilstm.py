"""A BiLSTM over another encoder: plain vectors, or a Transformer."""

from torch import Tensor, nn

from wenmai.training.encoders import Encoder
from wenmai.training.encoders.layers import BiLstm


class BiLstmEncoder(Encoder):
    def __init__(self, below: Encoder, size: int, *, dropout: float = 0) -> None:
        super().__init__()
        self.below, self.lstm, self.dropout = below, BiLstm(below.width, size), nn.Dropout(dropout)
        self.width = 2 * size

    def forward(self, ids: Tensor, lengths: Tensor, segments: Tensor | None = None) -> Tensor:
        states: Tensor = self.dropout(self.lstm(self.below(ids, lengths, segments), lengths))
        return states
