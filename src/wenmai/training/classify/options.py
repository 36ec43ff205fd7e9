"""The options of `wenmai train classify`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from wenmai.errors import flag_of
from wenmai.training.options import EncoderOptions

SMALL = ("textcnn", "dpcnn", "textrcnn", "bilstm-attention", "han")
AUGMENTATIONS = ("punctuation", "stopwords", "deletions", "synonyms", "typos")
MASK, TEXT = "[MASK]", "{text}"

Architecture = Literal[
    "probe",
    "nearest",
    "fasttext",
    "textcnn",
    "dpcnn",
    "textrcnn",
    "bilstm-attention",
    "han",
    "transformer",
    "ptuning",
    "blend",
    "all",
]


class ClassifyOptions(EncoderOptions):
    """Train a classifier on a table of texts, each with one label or several."""

    text: str | None = Field(default=None, description="The name or number of the column of texts.")
    label: str | None = Field(default=None, description="The name or number of the column of labels.")
    arch: Architecture | None = Field(
        default=None, description="Default: by the size of the data and --minutes. all compares them."
    )
    unlabeled: Path | None = Field(
        default=None, description="Texts with no labels, to learn from where the model is confident."
    )
    augment: tuple[str, ...] = Field(
        default=(), description=f"Also learn changed texts: all, or some of {', '.join(AUGMENTATIONS)}."
    )
    synonyms: Path | None = Field(
        default=None, description="For --augment synonyms: a file with one group of synonyms a line."
    )
    mask: float | None = Field(
        default=None,
        ge=0,
        le=0.5,
        description="The share of tokens to hide in training, against overfitting.",
    )
    by: Literal["character", "word"] = Field(
        default="character", description="What fasttext, the CNNs and the LSTMs read."
    )
    vectors: Path | None = Field(
        default=None, description="Pretrained vectors for those, in word2vec's text format."
    )
    width: int | None = Field(
        default=None,
        ge=8,
        description="For the CNNs and LSTMs: narrow the tokens' vectors to this, for speed.",
    )
    pooling: Literal["cls", "mean", "max"] | None = Field(
        default=None, description="For transformer. Default: mean, or max with several labels a text."
    )
    long: Literal["whole", "head-tail", "head"] = Field(
        default="whole", description="Read a long text whole, in windows, or only its ends or its start."
    )
    window: int | None = Field(default=None, ge=16, description="The most tokens that are read at once.")
    template: str | None = Field(
        default=None, description="For ptuning: a written prompt, such as '[MASK]满意。{text}'."
    )
    words: tuple[str, ...] = Field(
        default=(), description="For ptuning: each label's word, such as 1=很,0=不."
    )
    form: Literal["masked", "causal"] | None = Field(
        default=None, description="For ptuning: the kind of language model. Default: the base's."
    )
    tune_backbone: bool | None = Field(
        default=None, description="For ptuning: train the base too. Default: only with --template."
    )
    zero_shot: bool = Field(
        default=False, description="For ptuning: ask the base as it is, with no training."
    )

    @field_validator("text", "label", mode="before")
    @classmethod
    def _column(cls, given: object) -> object:
        one = given[0] if isinstance(given, list | tuple) and len(given) == 1 else given
        return str(one) if isinstance(one, int) else one

    @field_validator("augment", "words", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        """Repeated options, commas and, in Python, a dict of words all come to the same."""
        if isinstance(given, dict):
            return [f"{label}={word}" for label, word in given.items()]
        every = [given] if isinstance(given, str) else given
        if not (isinstance(every, list | tuple) and all(isinstance(each, str) for each in every)):
            return given
        return [part.strip() for each in every for part in each.replace("，", ",").split(",") if part.strip()]

    @field_validator("augment")
    @classmethod
    def _known_augmentations(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := set(given) - {"all", *AUGMENTATIONS}:
            raise ValueError(f"{min(unknown)!r} is not all or one of {', '.join(AUGMENTATIONS)}")
        return AUGMENTATIONS if "all" in given else given

    def word_of_each_label(self) -> dict[str, str]:
        """A word with no label before it is its own."""
        pairs = (each.rpartition("=") for each in self.words)
        return {(label or word).strip(): word.strip() for label, _, word in pairs}

    @model_validator(mode="after")
    def _options_fit_the_architecture(self) -> Self:
        """An option that would be ignored is refused."""
        readers = ("fasttext", *SMALL)
        takers: dict[str, tuple[str | None, ...]] = {
            **dict.fromkeys(("template", "words", "form", "tune_backbone", "zero_shot"), ("ptuning", None)),
            **dict.fromkeys(("by", "vectors"), readers),
            "mask": (*SMALL, "transformer", "blend", "ptuning", None),
            "width": SMALL,
            "pooling": ("transformer", "blend", None),
            **dict.fromkeys(("long", "window"), (*SMALL, "transformer", "blend", "ptuning", "probe", None)),
        }
        for name, wanted in takers.items():
            if (
                self.arch not in (*wanted, "all")
                and getattr(self, name) != type(self).model_fields[name].default
            ):
                raise ValueError(f"{flag_of(name)} needs --arch {'|'.join(filter(None, wanted))}")
        if self.template and (self.template.count(TEXT) != 1 or self.template.count(MASK) != 1):
            raise ValueError(f"--template needs {TEXT} and {MASK} once each, as in '{MASK}满意。{TEXT}'")
        if self.template and self.tune_backbone is False and not self.zero_shot:
            raise ValueError("--template with a frozen base has nothing to train. Add --zero-shot")
        if self.zero_shot and self.tune_backbone:
            raise ValueError("--zero-shot trains nothing. Leave out --tune-backbone")
        if self.arch == "all" and (self.zero_shot or self.unlabeled):
            raise ValueError("--zero-shot and --unlabeled need one --arch, not all")
        if self.synonyms and "synonyms" not in self.augment:
            raise ValueError("--synonyms needs --augment synonyms")
        return self
