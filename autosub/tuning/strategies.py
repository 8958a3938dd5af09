"""The strategies. Each yields candidate configs, best first; the coordinator runs the first that is new."""

from collections.abc import Callable, Iterator
from itertools import islice, tee
from typing import NamedTuple

from autosub.config.space import INNER, OUTER, Params
from autosub.tuning.fronts import front
from autosub.tuning.observations import Evidence
from autosub.tuning.records import Origin, TrialRecord
from autosub.tuning.study import Study
from autosub.tuning.surrogate import Suggestion, nearest_defaults, suggestions

OUTER_STARTUP = 2
INNER_STARTUP = 4
FLAT_STARTUP = 6
"""The observations that each surrogate waits for. All inner studies share theirs."""
FIRST_STAGE = 0.6
"""The share of exploring that `two_stage` gives to the predictor."""


class Proposal(NamedTuple):
    sampler: Suggestion
    predictor: Suggestion
    parent: int | None = None
    """The trial whose weights it starts from."""


Strategy = Callable[[Study, float, int], Iterator[Proposal]]
"""Takes the study, the share of exploring that has passed, and a seed."""


def nested(study: Study, progress: float, seed: int) -> Iterator[Proposal]:
    """The outer loop tries a new sampler with the leading predictor; the inner, predictors on the leading sampler."""
    evidence, search = Evidence(study), study.space.base.search
    leader = _leader(evidence, seed)
    if study.trials and len(study.trials) % search.predictors:
        current = study.samplers[(leader or study.trials[-1]).sampler]
        yield from (Proposal(Suggestion(current.params, current.origin), each) for each in _inner(evidence, seed))
    samplers = _outer(evidence, seed)
    if leader and search.predictors > 1:
        samplers, again = tee(samplers)
        parent = leader.id if search.inherit and leader.state == "paused" else None
        yield from (Proposal(sampler, Suggestion(leader.params, sampler.origin), parent) for sampler in again)
    for sampler in samplers:
        yield from (Proposal(sampler, predictor) for predictor in _inner(evidence, seed))


def _leader(evidence: Evidence, seed: int) -> TrialRecord | None:
    """The best trial within the limits; for a front, any on it."""
    best = front(evidence.feasible())
    return evidence.study.trials[best[seed % len(best)]] if best else None


def _outer(evidence: Evidence, seed: int) -> Iterator[Suggestion]:
    study = evidence.study
    if not study.trials:
        yield Suggestion(nearest_defaults(study.space, OUTER), "default")
    # New samplers first: among few choices the surrogate would repeat its leader, and never learn of the others.
    tried, repeats = [sampler.params for sampler in study.samplers], []
    for suggestion in suggestions(study.space, OUTER, evidence.of_samplers(), OUTER_STARTUP, seed):
        if suggestion.params in tried:
            repeats.append(suggestion)
        else:
            yield suggestion
    yield from repeats


def _inner(evidence: Evidence, seed: int) -> Iterator[Suggestion]:
    study = evidence.study
    if not study.trials:
        yield Suggestion(nearest_defaults(study.space, INNER), "default")
    yield from suggestions(study.space, INNER, evidence.of_predictors(), INNER_STARTUP, seed + 1)


def two_stage(study: Study, progress: float, seed: int) -> Iterator[Proposal]:
    """The paper's search: the predictor under a fixed sampler, then the sampler under the frozen predictor."""
    space, contenders, evidence = study.space, study.contenders(), Evidence(study)
    heirs = [trial for trial in study.trials if trial.parent is not None]
    if not heirs and (progress < FIRST_STAGE or not contenders or not space.within(OUTER)):
        fixed = Suggestion(nearest_defaults(space, OUTER), "default")
        yield from (Proposal(fixed, predictor) for predictor in _inner(evidence, seed))
    leaders = [study.trials[trial.parent] for trial in heirs if trial.parent is not None] or contenders
    # Proposing nothing sends the leaders up the rungs, so the second stage starts from the highest if there is time.
    is_trained = bool(leaders) and (
        len(study.record.rungs) - 1 in leaders[0].results or progress > (1 + FIRST_STAGE) / 2
    )
    if (heirs or is_trained) and leaders[0].state == "paused":
        parent, seen = leaders[0], evidence.of_samplers()
        for sampler in suggestions(space, OUTER, seen, OUTER_STARTUP, seed):
            yield Proposal(sampler, Suggestion(parent.params, parent.origin), parent.id)


def joint(study: Study, progress: float, seed: int) -> Iterator[Proposal]:
    """One surrogate over the flat space."""
    seen = Evidence(study).of_configs()
    return (split(*flat) for flat in suggestions(study.space, OUTER + INNER, seen, FLAT_STARTUP, seed))


def random(study: Study, progress: float, seed: int) -> Iterator[Proposal]:
    """Uniform draws from the flat space."""
    return (split(*flat) for flat in suggestions(study.space, OUTER + INNER, [], None, seed))


def grid(study: Study, progress: float, seed: int) -> Iterator[Proposal]:
    """Every config in turn. A warm start's trials may lie anywhere in the grid, so they skip none."""
    done = sum(trial.origin == "grid" for trial in study.trials)
    return (split(params, "grid") for params in islice(study.space.points(), done, None))


def split(params: Params, origin: Origin) -> Proposal:
    """A point of the flat space, as a proposal."""
    outer = {key: value for key, value in params.items() if key.split(".")[0] in OUTER}
    inner = {key: value for key, value in params.items() if key not in outer}
    return Proposal(Suggestion(outer, origin), Suggestion(inner, origin))


STRATEGIES: dict[str, Strategy] = {strategy.__name__: strategy for strategy in (nested, two_stage, joint, random, grid)}
