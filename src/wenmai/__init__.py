"""Wenmai proofreads Chinese text, and trains its own models for that, on an ordinary CPU."""

from wenmai.api import correct, evaluate, export, train
from wenmai.errors import InputError, ModelError, WenmaiError
from wenmai.tasks import load
from wenmai.tasks.classify.results import Prediction
from wenmai.tasks.correct.results import Correction, Edit
from wenmai.tasks.match.results import Match
from wenmai.tasks.tag.results import Entity

__all__ = [
    "Correction",
    "Edit",
    "Entity",
    "InputError",
    "Match",
    "ModelError",
    "Prediction",
    "WenmaiError",
    "correct",
    "evaluate",
    "export",
    "load",
    "train",
]
