"""What training starts from: a Wenmai folder or a Transformers checkpoint, never its code or pickles."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import safetensors.torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoTokenizer, BertConfig, BertForMaskedLM

from wenmai.errors import ModelError
from wenmai.runtime.folder import MANIFEST, ModelFolder, locate, open_folder
from wenmai.runtime.tokens import Tokens
from wenmai.text.files import StrPath
from wenmai.training.export.graph import dequantise

ENCODER = "base."  # in every task's network, the Transformers model is the attribute `base`
_ATTENTION = "eager"  # on a CPU, at sentence length, five times as fast as the flash kernel's backward pass


@dataclass
class Base:
    model: BertForMaskedLM
    tokens: Tokens
    has_head: bool
    folder: ModelFolder | None = None
    weights: Mapping[str, Tensor] = field(default_factory=dict)  # all that a folder holds, heads too

    def add_tokens(self, wanted: list[str]) -> None:
        if missing := [token for token in wanted if token not in self.tokens.ids]:
            tokenizer = Tokenizer.from_str(self.tokens.definition)
            tokenizer.add_special_tokens(missing)
            self.tokens = Tokens(tokenizer.to_str())
            self.model.resize_token_embeddings(max(self.tokens.ids.values()) + 1)

    def config(self) -> dict[str, Any]:
        described: dict[str, Any] = self.model.config.to_diff_dict()
        return described


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    """A copy of the module's parameters, a tied one once."""
    return {name: value.detach().cpu().clone() for name, value in module.named_parameters()}


def restore(module: nn.Module, weights: Mapping[str, Tensor], prefix: str = "") -> list[str]:
    """Load the parameters that `weights` has under any of their names, and name those that it lacks."""
    loaded = set()
    for name, parameter in module.named_parameters(remove_duplicate=False):
        if prefix + name in weights and weights[prefix + name].shape == parameter.shape:
            parameter.data.copy_(weights[prefix + name])
            loaded.add(parameter)
    return [name for name, parameter in module.named_parameters() if parameter not in loaded]


def _from_folder(folder: ModelFolder) -> Base:
    manifest = folder.manifest
    if manifest.weights:
        weights = safetensors.torch.load(folder.read(manifest.weights))
    else:
        weights = dequantise(folder.read(manifest.graphs["main"]))
    # Only BERT's own fields: others, such as an attention kernel's name, would have Transformers fetch code.
    described, known = manifest.architecture.get("encoder", {}), BertConfig().to_diff_dict()
    fields = {name: value for name, value in described.items() if name in known}
    model = BertForMaskedLM(BertConfig.from_dict(fields, attn_implementation=_ATTENTION))
    has_head = manifest.architecture.get("transform", True)
    missing = [name for name in restore(model, weights, ENCODER) if has_head or ".transform." not in name]
    if missing:
        raise folder.damaged(f"it has no weight {missing[0]}")
    return Base(model, Tokens.of(folder), has_head, folder, weights)


def _from_checkpoint(path: str, name: str) -> Base:
    try:
        config = AutoConfig.from_pretrained(path, trust_remote_code=False)
        if config.model_type != "bert":
            raise ModelError(f"{name}: a corrector needs a BERT, and this is a {config.model_type}.")
        loaded: Any = BertForMaskedLM.from_pretrained(
            path,
            use_safetensors=True,
            dtype="float32",
            attn_implementation=_ATTENTION,
            output_loading_info=True,
        )
        tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise ModelError(
            f"{name}: not a checkpoint with config.json, a tokenizer and model.safetensors "
            f"(pickled .bin weights are never read): {str(error).splitlines()[0]}"
        ) from error
    model, loading = loaded
    missing = sorted(loading["missing_keys"])
    if lost := [key for key in missing if not key.startswith("cls.")]:
        raise ModelError(f"{name}: the checkpoint has no weight {lost[0]}.")
    return Base(
        model,
        Tokens(tokenizer.backend_tokenizer.to_str()),
        has_head=not any(".transform." in key for key in missing),
    )


def load_base(name: StrPath, *, dropout: float = 0) -> Base:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    path = locate(name)
    base = (
        _from_folder(open_folder(path))
        if (path / MANIFEST).exists()
        else _from_checkpoint(str(path), os.fspath(name))
    )
    for layer in base.model.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = dropout
    return base
