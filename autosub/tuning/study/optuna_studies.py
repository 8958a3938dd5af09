"""The Optuna studies of a search, which it asks for settings and tells their gains.

`samplers` is the outer study, and `predictors-N` the inner study of sampler N. A strategy with one flat space asks
`configs` instead.
"""

import warnings
from functools import cache
from typing import NamedTuple

import optuna
from optuna.storages import BaseStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from autosub.config.space import INNER, OUTER, Params, Space
from autosub.tuning.study.distributions import distributions, suggest
from autosub.tuning.study.fronts import COSTS
from autosub.tuning.study.records import Origin, SamplerRecord, Ticket, TrialRecord
from autosub.tuning.study.study import Study

OUTER_STUDY, FLAT_STUDY = "samplers", "configs"
STARTUP_TRIALS = 3
"""With fewer values than this to learn from, a study draws at random."""
MOST_COPIES = 200
"""An inner study takes in only so many trials of the others, the latest, which bounds the time to ask it."""
_COPY_OF = "copy of trial"


class Suggestion(NamedTuple):
    params: Params
    origin: Origin
    ticket: Ticket | None = None
    """None unless Optuna proposed it."""


def directions(space: Space) -> list[StudyDirection]:
    """Of the gain and, in a search for the whole front, of the costs."""
    costs = COSTS if space.base.search.aim == "front" else ()
    return [StudyDirection.MAXIMIZE, *(StudyDirection.MINIMIZE for _ in costs)]


class OptunaStudies:
    def __init__(self, storage: BaseStorage, study: Study) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._storage, self._study = storage, study
        self._named = cache(self._open)
        self._told: set[Ticket] = set()

    def ask_sampler(self) -> Suggestion:
        """Ask the outer study."""
        return self._ask(OUTER_STUDY, OUTER)

    def ask_predictor(self, sampler: SamplerRecord) -> Suggestion:
        """Ask a sampler's inner study, once it has learnt what the others know."""
        self._copy_other_trials(sampler)
        return self._ask(_inner_name(sampler.id), INNER)

    def ask_config(self, at_random: bool) -> Suggestion:
        """Ask the flat study."""
        return self._ask(FLAT_STUDY, OUTER + INNER, at_random)

    def enter_sampler(self, sampler: SamplerRecord) -> Ticket:
        return self._enter(OUTER_STUDY, OUTER, sampler.params)

    def enter_trial(self, trial: TrialRecord) -> Ticket:
        return self._enter(_inner_name(trial.sampler), INNER, trial.params)

    def enter_config(self, params: Params) -> Ticket:
        return self._enter(FLAT_STUDY, OUTER + INNER, params)

    def discard(self, suggestion: Suggestion) -> None:
        """Close a suggestion that is not run, such as a repeat. TPE takes a pruned trial for a place to avoid."""
        self._tell(suggestion.ticket, None, {}, TrialState.PRUNED)

    def tell_sampler(self, sampler: SamplerRecord) -> None:
        if sampler.closed:
            measured = (trial.costs for trial in self._study.trials if trial.sampler == sampler.id and trial.costs)
            self._tell(sampler.ticket, sampler.gain, next(measured, {}), TrialState.PRUNED)

    def tell_trial(self, trial: TrialRecord) -> None:
        if trial.state == "failed":
            self._tell(trial.ticket, None, {}, TrialState.FAIL)
        elif trial.state != "running":
            self._tell(trial.ticket, trial.gain, trial.costs, TrialState.PRUNED)

    def catch_up(self) -> None:
        """Finish what a crash left undone: tell what the records hold, and close suggestions that have no record."""
        for trial in self._study.trials:
            self.tell_trial(trial)
        for sampler in self._study.samplers:
            self.tell_sampler(sampler)
        recorded = {each.ticket for each in self._study.trials} | {each.ticket for each in self._study.samplers}
        for name in optuna.get_all_study_names(self._storage):
            for frozen in self._named(name).get_trials(deepcopy=False, states=[TrialState.RUNNING]):
                if (ticket := Ticket(name, frozen.number)) not in recorded:
                    self._tell(ticket, None, {}, TrialState.FAIL)

    def _open(self, name: str) -> optuna.Study:
        aims = directions(self._study.space)
        return optuna.create_study(storage=self._storage, study_name=name, directions=aims, load_if_exists=True)

    def _ask(self, name: str, sections: tuple[str, ...], at_random: bool = False) -> Suggestion:
        study, space = self._named(name), self._study.space
        known = study.get_trials(deepcopy=False)
        is_modelled = not at_random and sum(each.state == TrialState.COMPLETE for each in known) >= STARTUP_TRIALS
        # A sampler that is made anew repeats its draws, so each draw gets a seed of its own.
        seed = hash((space.base.seed, len(sections), len(known), len(self._study.trials))) % 2**31
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            study.sampler = _surrogate(space, seed) if is_modelled else optuna.samplers.RandomSampler(seed)
            trial = study.ask()
            params: Params = {}
            for key, dimension in space.within(sections).items():
                if space.applies(key, params):
                    params[key] = suggest(trial, key, dimension)
                elif _needs_every_setting(space):
                    suggest(trial, key, dimension)
        return Suggestion(params, "surrogate" if is_modelled else "random", Ticket(name, trial.number))

    def _enter(self, name: str, sections: tuple[str, ...], params: Params) -> Ticket:
        self._named(name)
        template = self._frozen(sections, params, state=TrialState.RUNNING)
        trial_id = self._storage.create_new_trial(self._storage.get_study_id_from_name(name), template)
        return Ticket(name, self._storage.get_trial_number_from_id(trial_id))

    def _tell(self, ticket: Ticket | None, gain: float | None, costs: dict[str, float], otherwise: TrialState) -> None:
        """Complete a trial with its `gain` and `costs`. Without a gain it ends in the state `otherwise`."""
        if ticket is None or ticket in self._told:
            return
        study, storage = self._named(ticket.study), self._storage
        study_id = storage.get_study_id_from_name(ticket.study)
        trial_id = storage.get_trial_id_from_study_id_trial_number(study_id, ticket.number)
        frozen = storage.get_trial(trial_id)
        if not frozen.state.is_finished():
            if gain is None:
                study.tell(ticket.number, state=otherwise)
            else:
                for limit, excess in self._study.excess(costs).items():
                    if limit not in frozen.constraints:
                        optuna.Trial(study, trial_id).set_constraint(limit, excess)
                study.tell(ticket.number, self._values(gain, costs))
        self._told.add(ticket)

    def _copy_other_trials(self, sampler: SamplerRecord) -> None:
        """Give an inner study the trials of the others, with the gain that each would have under its sampler.

        Optuna learns nothing from a failure, so one is copied as the worst trial so far, also within its own study.
        """
        inner, study = self._named(_inner_name(sampler.id)), self._study
        copied = {frozen.user_attrs.get(_COPY_OF) for frozen in inner.get_trials(deepcopy=False)}
        valued = [trial for trial in study.trials if trial.gain is not None and trial.state != "running"]
        if not valued:
            return
        worst = min(valued, key=lambda trial: trial.gain or 0)
        for trial in study.trials[-MOST_COPIES:]:
            is_known = trial.id in copied or (trial.sampler == sampler.id and trial.state != "failed")
            is_new_predictor = trial.parent is None  # the others repeat their parent's, and would crowd out the rest
            judged = worst if trial.state == "failed" else trial
            if is_known or not is_new_predictor or trial.state == "running" or judged.gain is None:
                continue
            gain = judged.gain - (study.samplers[judged.sampler].gain or 0) + (sampler.gain or 0)
            fields = {"constraints": study.excess(judged.costs) or None, "user_attrs": {_COPY_OF: trial.id}}
            inner.add_trial(self._frozen(INNER, trial.params, values=self._values(gain, judged.costs), **fields))

    def _values(self, gain: float, costs: dict[str, float]) -> list[float]:
        return [gain, *(costs[key] for key in COSTS)][: len(directions(self._study.space))]

    def _frozen(self, sections: tuple[str, ...], params: Params, **fields: object) -> FrozenTrial:
        space = self._study.space
        if _needs_every_setting(space):
            params = {key: dimension.middle for key, dimension in space.within(sections).items()} | params
        return optuna.create_trial(params=params, distributions=distributions(space, params), **fields)  # type: ignore[arg-type]


def _inner_name(sampler: int) -> str:
    return f"predictors-{sampler}"


def _needs_every_setting(space: Space) -> bool:
    """The GP ignores a setting that some trials lack, so those get a value for it that has no effect."""
    return space.base.search.surrogate == "gp"


def _surrogate(space: Space, seed: int) -> optuna.samplers.BaseSampler:
    if space.base.search.surrogate == "gp":
        return optuna.samplers.GPSampler(seed=seed, n_startup_trials=1)
    return optuna.samplers.TPESampler(seed=seed, n_startup_trials=1, multivariate=True, group=True)
