"""Wenmai proofreads, tags, classifies and matches Chinese text, and trains its own models, on a CPU."""

from wenmai.api import audit, correct, dedupe, distill, evaluate, export, index, pretrain, search, train
from wenmai.errors import InputError, ModelError, WenmaiError
from wenmai.tasks import load
from wenmai.tasks.classify.results import Prediction
from wenmai.tasks.correct.results import Correction, Edit
from wenmai.tasks.match.results import Match
from wenmai.tasks.tag.results import Entity
from wenmai.workflows.search.results import Group, Hit

__all__ = [
    "Correction",
    "Edit",
    "Entity",
    "Group",
    "Hit",
    "InputError",
    "Match",
    "ModelError",
    "Prediction",
    "WenmaiError",
    "audit",
    "correct",
    "dedupe",
    "distill",
    "evaluate",
    "export",
    "index",
    "load",
    "pretrain",
    "search",
    "train",
]
