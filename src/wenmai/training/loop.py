"""The training loop of every job."""

import math
import time
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, Protocol

from torch import nn

from wenmai.errors import InputError
from wenmai.runtime.graph import Feeds
from wenmai.training.bases import restore, weights_of
from wenmai.training.checkpoint import (
    LogRow,
    State,
    Tensors,
    checkpoint_path,
    load_checkpoint,
    save_checkpoint,
)
from wenmai.training.learner import Learner
from wenmai.training.options import Options
from wenmai.training.processes import on_main, process_count, process_number, summed
from wenmai.training.progress import progress_bar
from wenmai.training.schedule import Schedule, learning_rate

CHECKPOINT_SECONDS = 60
_LOG_STEPS = 20


class Data(Protocol):
    def epoch(self, batch_tokens: int, random: Random) -> Sequence[Any]:
        """One pass over the data, as batches."""

    def feeds(self, batch: Any, random: Random) -> Feeds:
        """The network's arguments for a batch. "lengths" counts each row's tokens."""


class Run:
    """Trains `network`, whose forward pass is the loss, and leaves it at its best by `dev_score`.

    Where that gives None, for want of a dev set, the last weights are kept. A step's batches are dealt among
    the processes, which all go by the main one's clock and dev scores, and so take the same turns.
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
        self._start = weights_of(network) if options.retain else {}
        self._best: Tensors = {}
        self._learner = Learner(network, options)
        self._path = checkpoint_path(options.out)
        self.state = State(
            fingerprint=fingerprint, batches_per_step=options.batches_per_step or process_count()
        )
        if on_main(self._path.exists):
            self._resume()
        if self.state.batches_per_step % process_count():
            raise InputError(
                f"{process_count()} processes can't share {self.state.batches_per_step} batches a step. "
                "Change their number or --batches-per-step."
            )
        self._began, self._next_save = began - self.state.seconds, self.state.seconds + CHECKPOINT_SECONDS
        self._batches = self._epoch()

    def _read_clock(self) -> float:
        self.state.seconds = on_main(lambda: time.monotonic() - self._began)
        return self.state.seconds

    def _resume(self) -> None:
        state, groups = load_checkpoint(self._path)
        if state.fingerprint != self.state.fingerprint:
            raise InputError(
                f"{self._path.parent}: that run had other files or options. Give the same ones, or delete it."
            )
        self.state, self._best = state, groups.pop("best")
        self._learner.resume(groups)

    def _save(self) -> None:
        before, groups = self._read_clock(), self._learner.state() | {"best": self._best}
        on_main(lambda: save_checkpoint(self._path, self.state, groups))
        # A large model is saved less often, so that saving takes a twentieth of the time at most.
        self._next_save = before + CHECKPOINT_SECONDS * max(1, (self._read_clock() - before) / 3)

    def _epoch(self) -> Sequence[Any]:
        return self._data.epoch(
            self._options.batch_tokens, Random(f"{self._options.seed} epoch {self.state.epoch}")
        )

    def _epochs_done(self) -> float:
        return self.state.epoch + self.state.batch / len(self._batches)

    def _deal(self) -> list[tuple[int, Feeds]]:
        """This process's share of the next step's batches, each with a seed."""
        state, seed, share = self.state, self._options.seed, []
        first = state.step * state.batches_per_step
        for number in range(first, first + state.batches_per_step):
            if state.batch == len(self._batches):
                state.epoch, state.batch = state.epoch + 1, 0
                self._batches = self._epoch()
            if number % process_count() == process_number():
                feeds = self._data.feeds(self._batches[state.batch], Random(f"{seed} step {number}"))
                share.append((seed * 1_000_003 + number, feeds))
            state.batch += 1
        return share

    def _step(self, rate: float) -> float:
        share = self._deal()
        own_loss = self._learner.learn(share, rate, self.state.step + 1) / process_count()
        own_tokens = sum(int(feeds["lengths"].sum()) for _, feeds in share)
        loss, tokens = summed([own_loss, own_tokens], self._learner.device)
        if not math.isfinite(loss):
            raise InputError(f"The loss became {loss} at step {self.state.step}. Lower --learning-rate.")
        self.state.step += 1
        self.state.tokens += int(tokens)
        return loss

    def _evaluate(self) -> float | None:
        """Score the weights as they would be saved, and keep them if they are the best so far."""
        candidate = self._learner.weights()
        if retain := self._options.retain:
            candidate = {name: weight.lerp(self._start[name], retain) for name, weight in candidate.items()}
        with self._learner.wearing(candidate):
            own_score = self._dev_score()
        score = on_main(lambda: own_score)
        if score is None or score >= max(self.state.scores(), default=score):
            self._best = candidate
        return score

    def _log(self, rate: float, losses: list[float], score: float | None) -> None:
        state, loss = self.state, round(sum(losses) / len(losses), 5) if losses else None
        place: dict[str, Any] = {
            "step": state.step,
            "epoch": round(self._epochs_done(), 3),
            "seconds": round(self._read_clock(), 1),
            "tokens": state.tokens,
        }
        state.log.append(LogRow(**place, learning_rate=rate, loss=loss, dev_score=score))
        losses.clear()

    def train(self) -> None:
        state, options, losses = self.state, self._options, list[float]()
        if not state.log:
            before = self._read_clock()
            self._log(0, losses, self._evaluate())
            state.evaluation_seconds = state.seconds - before
            state.steps_an_epoch = len(self._batches) / state.batches_per_step
        schedule = Schedule(
            options, steps_an_epoch=state.steps_an_epoch, evaluation_seconds=state.evaluation_seconds
        )

        def progress() -> float:
            return schedule.progress(self._epochs_done(), self._read_clock(), state.step)

        done = progress() if state.step else 0
        with progress_bar() as show:
            while not schedule.finished(done, state.scores()):
                rate = learning_rate(options, done, state.step)
                losses.append(self._step(rate))
                before, done = done, progress()
                evaluates = schedule.evaluates_between(before, done)
                score = self._evaluate() if evaluates else None
                if evaluates or state.step % _LOG_STEPS == 0:
                    self._log(rate, losses, score)
                unsaved = score is not None and not on_main(self._path.exists)
                if done < 1 and (unsaved or state.seconds > self._next_save):
                    self._save()
                show(done, state.log[-1])
        restore(self._network, self._best)

    def summary(self) -> dict[str, Any]:
        scores = self.state.scores()
        return {
            "device": self._learner.device.type,
            "precision": "bf16" if self._learner.bf16 else "fp32",
            "processes": process_count(),
            "steps": self.state.step,
            "tokens": self.state.tokens,
            "seconds": round(self._read_clock()),
            "base_dev_score": scores[0] if scores else None,
        }
