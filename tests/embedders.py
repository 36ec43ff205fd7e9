"""Small stand-ins for match models."""

import numpy as np

from wenmai import Match
from wenmai.runtime.model import Model


class Overlap(Model):
    """As a cross-encoder, it likes the shorter text."""

    name, task, input_type, result_type = "overlap", "match", tuple[str, str], Match
    has_classes = False

    def _size_of(self, one):
        return len(one[0] + one[1])

    def _predict(self, inputs):
        return [Match("1", 1 / len(second)) for _, second in inputs]


class Characters(Overlap):
    """A text's vector counts its characters, so a cosine is about the share that two texts have in common."""

    name, fingerprint, threshold, width = "characters", "first", 0.5, 251

    def __init__(self):
        self.embedded = []

    def embed(self, texts):
        self.embedded += texts
        vectors = np.zeros((len(texts), self.width), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            np.add.at(vector, [ord(character) % self.width for character in text], 1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def count_tokens(self, texts):
        return sum(map(len, texts))
