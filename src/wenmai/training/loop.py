"""The training loop of every task."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from torch import nn

from wenmai.errors import InputError
from wenmai.runtime.graph import Feeds
from wenmai.training.adversary import pushed_embeddings
from wenmai.training.bases import restore, weights_of
from wenmai.training.checkpoint import (
    LogRow,
    State,
    Tensors,
    checkpoint_path,
    load_checkpoint,
    save_checkpoint,
)
from wenmai.training.machine import precision, prepare_machine
from wenmai.training.options import Options
from wenmai.training.progress import progress_bar
from wenmai.training.schedule import Schedule, learning_rate

CHECKPOINT_SECONDS = 60
_LOG_STEPS = 20


class Data(Protocol):
    def epoch(self, batch_tokens: int, random: Random) -> Sequence[Any]:
        """One pass over the data, as batches."""

    def feeds(self, batch: Any, random: Random) -> Feeds:
        """The network's arguments for a batch. "lengths" counts each row's tokens."""


def _parameter_groups(network: nn.Module) -> list[dict[str, Any]]:
    """Matrices decay. A module's `rate_factor` scales its rate, unless one inside it has its own."""
    factors = {
        parameter: module.rate_factor
        for module in network.modules()
        if hasattr(module, "rate_factor")
        for parameter in module.parameters()
    }
    groups: dict[tuple[Any, bool], list[nn.Parameter]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            groups.setdefault((factors.get(parameter, 1), parameter.ndim > 1), []).append(parameter)
    return [
        {"params": parameters, "factor": factor, "weight_decay": 0.01 * decays}
        for (factor, decays), parameters in groups.items()
    ]


class Run:
    """Trains `network`, whose forward pass is the loss, and leaves it at its best by `dev_score`.

    Where that gives None, for want of a dev set, the last weights are kept.
    """

    def __init__(
        self,
        network: nn.Module,
        data: Data,
        dev_score: Callable[[], float | None],
        options: Options,
        *,
        fingerprint: str,
        began: float,
    ) -> None:
        self._network, self._data, self._dev_score, self._options = network, data, dev_score, options
        device = prepare_machine(options.device, options.threads)
        AcceleratorState._reset_state(reset_partial_state=True)  # or the process's first run decides for all
        self.accelerator = Accelerator(cpu=device == "cpu", mixed_precision=precision(device))
        self._start = weights_of(network) if options.retain else {}
        self._best: Tensors = {}
        network.to(self.accelerator.device)
        self._trained = {name: each for name, each in network.named_parameters() if each.requires_grad}
        self._average = {name: w.detach().clone() for name, w in self._trained.items() if options.average}
        self._optimiser = torch.optim.AdamW(
            _parameter_groups(network), betas=(0.9, 0.98), eps=1e-7, fused=True
        )
        self._prepared, self._optimiser = self.accelerator.prepare(network, self._optimiser)
        self._path = checkpoint_path(options.out)
        self.state = State(fingerprint=fingerprint)
        if self._path.exists():
            self._resume()
        self._began = began - self.state.seconds

    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def _resume(self) -> None:
        state, groups = load_checkpoint(self._path)
        if state.fingerprint != self.state.fingerprint:
            raise InputError(
                f"{self._path.parent}: that run had other files or options. Give the same ones, or delete it."
            )
        self.state, self._best = state, groups.pop("best")
        restore(self._network, groups.pop("weights"))
        for name, average in groups.pop("average", {}).items():
            self._average[name].copy_(average)
        moments = {int(number): tensors for number, tensors in groups.items()}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})

    def _save(self) -> None:
        self.state.seconds = self._elapsed()
        moments = {str(number): tensors for number, tensors in self._optimiser.state_dict()["state"].items()}
        weights = {"weights": self._weights(), "best": self._best, "average": self._average}
        save_checkpoint(self._path, self.state, weights | moments)

    def _weights(self) -> Tensors:
        return {name: parameter.detach().cpu().clone() for name, parameter in self._trained.items()}

    def _batches(self, batches: Sequence[Any]) -> Iterator[tuple[Feeds, float]]:
        """Endless batches from where the run stands, each with the epochs done once it is learnt."""
        state, seed = self.state, self._options.seed
        while True:
            while state.batch < len(batches):
                feeds = self._data.feeds(batches[state.batch], Random(f"{seed} step {state.step}"))
                state.batch += 1
                yield feeds, state.epoch + state.batch / len(batches)
            state.epoch, state.batch = state.epoch + 1, 0
            batches = self._epoch()

    def _epoch(self) -> Sequence[Any]:
        return self._data.epoch(
            self._options.batch_tokens, Random(f"{self._options.seed} epoch {self.state.epoch}")
        )

    def _step(self, feeds: Feeds, rate: float) -> float:
        torch.manual_seed(self._options.seed * 1_000_003 + self.state.step)  # for dropout
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["factor"]
        inputs = {name: torch.from_numpy(array).to(self.accelerator.device) for name, array in feeds.items()}
        loss = self._prepared.train()(**inputs)
        if not math.isfinite(value := float(loss.detach())):
            raise InputError(f"The loss became {value} at step {self.state.step}. Lower --learning-rate.")
        self.accelerator.backward(loss)
        if self._options.adversarial:
            with pushed_embeddings(self._network, self._options.adversarial):
                self.accelerator.backward(self._prepared(**inputs))
        self.accelerator.clip_grad_norm_(self._network.parameters(), 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.state.step += 1
        decay = min(self._options.average, self.state.step / (self.state.step + 9))  # so the start fades
        for name, average in self._average.items():
            average.lerp_(self._trained[name].detach(), 1 - decay)
        self.state.tokens += int(feeds["lengths"].sum())
        return value

    def _evaluate(self) -> float | None:
        """Score the weights as they would be saved, and keep them if they are the best so far."""
        trained = self._weights()
        candidate = trained | {name: average.cpu().clone() for name, average in self._average.items()}
        if retain := self._options.retain:
            candidate = {name: weight.lerp(self._start[name], retain) for name, weight in candidate.items()}
        restore(self._network, candidate)
        self._network.eval()
        with self.accelerator.autocast():
            score = self._dev_score()
        restore(self._network, trained)
        if score is None or score >= max(self.state.scores(), default=score):
            self._best = candidate
        return score

    def _log(self, epochs: float, rate: float, losses: list[float], score: float | None) -> None:
        state, loss = self.state, round(sum(losses) / len(losses), 5) if losses else None
        place: dict[str, Any] = {
            "step": state.step,
            "epoch": round(epochs, 3),
            "seconds": round(self._elapsed(), 1),
            "tokens": state.tokens,
        }
        state.log.append(LogRow(**place, learning_rate=rate, loss=loss, dev_score=score))
        losses.clear()

    def train(self) -> None:
        state, options = self.state, self._options
        first_batches, losses = self._epoch(), list[float]()
        if not state.log:
            before = self._elapsed()
            self._log(0, 0, losses, self._evaluate())
            state.evaluation_seconds = self._elapsed() - before
        schedule = Schedule(
            options, steps_an_epoch=len(first_batches), evaluation_seconds=state.evaluation_seconds
        )
        epochs = state.epoch + state.batch / len(first_batches)
        done = schedule.progress(epochs, self._elapsed()) if state.step else 0
        batches, saved = self._batches(first_batches), self._elapsed()
        with progress_bar() as show:
            while not schedule.finished(done, state.scores()):
                feeds, epochs = next(batches)
                rate = learning_rate(options, done, state.step)
                losses.append(self._step(feeds, rate))
                before, done = done, schedule.progress(epochs, self._elapsed())
                score = self._evaluate() if schedule.evaluates_between(before, done) else None
                if score is not None or state.step % _LOG_STEPS == 0:
                    self._log(epochs, rate, losses, score)
                unsaved = score is not None and not self._path.exists()
                if unsaved or self._elapsed() - saved > CHECKPOINT_SECONDS:
                    self._save()
                    saved = self._elapsed()
                show(done, state.log[-1])
        restore(self._network, self._best)
        self.accelerator.unwrap_model(self._prepared, keep_fp32_wrapper=False)

    def summary(self) -> dict[str, Any]:
        scores = self.state.scores()
        return {
            "device": self.accelerator.device.type,
            "precision": "bf16" if self.accelerator.mixed_precision == "bf16" else "fp32",
            "steps": self.state.step,
            "tokens": self.state.tokens,
            "seconds": round(self._elapsed()),
            "base_dev_score": scores[0] if scores else None,
        }
