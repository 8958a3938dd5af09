"""The bilevel search: hands out jobs and takes their outcomes, knowing nothing of what runs them."""

import math
from collections.abc import Callable, Iterator, MutableMapping
from itertools import chain, islice
from typing import Any

from autosub.config.settings import Config
from autosub.config.space import Params
from autosub.sampling.hashing import derive_key
from autosub.tasks.task import Task
from autosub.tuning import plan
from autosub.tuning.fronts import front_by_front, log_costs
from autosub.tuning.jobs import Job, Outcome
from autosub.tuning.records import Result, SamplerRecord, TrialRecord
from autosub.tuning.store import Store
from autosub.tuning.strategies import STRATEGIES, Proposal, split
from autosub.tuning.surrogate import Suggestion

GIVE_UP_AFTER = 8
"""The search stops if this many trials have failed and none has succeeded."""
CLOSING_SECONDS = 0.05
"""To close a trial's record and report on it, which adds up where trials are very short."""


class Coordinator:
    """Explores until a deadline on the `clock`, which counts the seconds of the budget that are used."""

    def __init__(
        self,
        store: Store,
        task: Task,
        checkpoints: MutableMapping[str, bytes],
        clock: Callable[[], float],
        find_deadline: Callable[[float], float] = lambda pace: math.inf,
        seeds: list[Params] | None = None,
    ) -> None:
        """`find_deadline` takes the `pace`, and is asked again for each job. `seeds` are configs to try first."""
        self.store, self.study, self.task, self.checkpoints = store, store.study, task, checkpoints
        self.clock, self.find_deadline, self.seeds = clock, find_deadline, seeds or []
        self.search, self.rungs = self.study.space.base.search, self.study.record.rungs
        self._freezes = self.search.strategy == "two_stage"
        self.running: dict[int, Job] = {}
        self._interrupted = [trial.id for trial in self.study.trials if trial.state == "running"]
        results = [result for trial in self.study.trials for result in trial.results.values()]
        self._work, self._seconds = 1 + sum(each.work for each in results), 1 + sum(each.seconds for each in results)
        self._earlier = len(self.study.trials)
        self.deadline = find_deadline(self.pace)

    @property
    def pace(self) -> float:
        """Measured seconds for each nominal second of work."""
        return self._seconds / self._work

    def ask(self) -> Job | None:
        """The next job. None means wait for one that is running; if there is none, exploring is over."""
        self.deadline = self.find_deadline(self.pace)
        job = next((job for job in self._candidates() if job), None)
        if job:
            self.running[job.trial] = job
            self._change(self.study.trials[job.trial], state="running", rung=job.rung)
        return job

    def tell(self, trial_id: int, outcome: Outcome) -> TrialRecord:
        """Record how a job ended."""
        job, trial = self.running.pop(trial_id), self.study.trials[trial_id]
        if outcome.error:
            self.checkpoints.pop(str(trial.id), None)
            return self._change(trial, state="failed", error=outcome.error)
        self._work, self._seconds = self._work + job.work, self._seconds + outcome.seconds
        own = self.task.profile(job.scored_as or job.config) if self.task.profile_each_trial else None
        metrics = (own or self.study.samplers[trial.sampler]).metrics | outcome.metrics
        if earlier := self._start_of(trial, job.rung):
            metrics["train_seconds"] += earlier.metrics["train_seconds"]
        schedule = job.config.training.model_dump(include={"queries", "warmup", "hold", "full_size"})
        times = {"at": self.clock(), "work": job.work, "seconds": outcome.seconds}
        result = Result(schedule=schedule, metrics=metrics, curve=outcome.curve, **times)
        trial = self._change(trial, state="paused", results={**trial.results, job.rung: result})
        # After the result, for a full disk's sake. From an older checkpoint, a promotion only takes longer.
        self.checkpoints[str(trial.id)] = outcome.checkpoint
        return trial

    def close(self) -> None:
        """End exploring: trials on the highest rung reached are complete, and the others pruned."""
        top = self.study.top_rung()
        for trial in self.study.trials:
            if trial.state in ("running", "paused"):
                self._change(trial, state="complete" if top in trial.results else "pruned")
        for sampler in self.study.samplers:
            if not sampler.closed:
                self.store.put_sampler(sampler.model_copy(update={"closed": True}))

    def _candidates(self) -> Iterator[Job | None]:
        """Jobs in order of preference."""
        trials = self.study.trials
        if self._interrupted:
            trial = trials[self._interrupted.pop()]
            yield self._job(trial, trial.rung)
        has_result = any(trial.results for trial in trials)
        if not has_result and sum(trial.state == "failed" for trial in trials[self._earlier :]) >= GIVE_UP_AFTER:
            return
        yield from self._promotions(lambda ranked: len(ranked) // plan.ETA if len(ranked) >= 2 * plan.ETA else 0)
        # Start a trial only while it could still climb the rungs; but a search always gets one result.
        climb = self.rungs[-1].work / 2 if len(self.rungs) > 1 else self.rungs[0].work
        if len(trials) < (self.search.trials or math.inf) and (self._fits(climb) or not (has_result or self.running)):
            yield self._new_trial()
        # No new trial can come, so stop waiting for rungs to fill. Without a deadline, wait for a full field.
        if self.deadline < math.inf or not self.running:
            yield from self._promotions(lambda ranked: math.ceil(len(ranked) / plan.ETA))

    def _promotions(self, quota: Callable[[list[TrialRecord]], int]) -> Iterator[Job]:
        """Successive halving across all inner studies: the best of each rung go up, the highest first."""
        if self._freezes and any(trial.parent is not None for trial in self.study.trials):
            return
        for rung in reversed(range(len(self.rungs) - 1)):
            ranked = self._ranking(rung)
            # A surrogate's trials keep getting better, and would all go up. Past the quota, only a new leader does.
            is_full = sum(trial.rung > rung for trial in ranked) >= quota(ranked)
            for trial in ranked[: min(quota(ranked), 1) if is_full else quota(ranked)]:
                if trial.state == "paused" and trial.rung == rung:
                    job = self._job(trial, rung + 1)
                    if self._fits(job.work):
                        yield job

    def _ranking(self, rung: int) -> list[TrialRecord]:
        """The trials of a rung, in the order in which they deserve to go up."""
        ranked = self.study.ranking(rung)
        if self.search.aim == "best":
            return ranked
        promise = self.study.promise(rung)
        losses = {trial.id: (-promise[trial.id], *log_costs(trial.results[rung].metrics)) for trial in ranked}
        return [self.study.trials[trial] for trial in front_by_front(losses)]

    def _fits(self, work: float) -> bool:
        return self.clock() + work * self.pace + CLOSING_SECONDS * len(self.study.trials) <= self.deadline

    def _new_trial(self) -> Job | None:
        study, start = self.study, self.study.record.explore_from
        by_time = (self.clock() - start) / max(self.deadline - start, 1e-9)
        progress = max(by_time, len(study.trials) / (self.search.trials or math.inf))
        seed = derive_key(study.space.base.seed, len(study.trials), len(study.samplers)) % 2**31
        proposals = chain(
            (split(params, "warm_start") for params in self.seeds),
            STRATEGIES[self.search.strategy](study, progress, seed),
            (split(params, "grid") for params in self._leftovers()),
        )
        tried = {_identity(study.samplers[trial.sampler], trial.params) for trial in study.trials}
        for proposal in proposals:
            sampler = self._sampler(proposal.sampler)
            if not sampler.skipped and _identity(sampler, proposal.predictor.params) not in tried:
                return self._start(proposal, sampler)
        return None

    def _leftovers(self) -> Iterator[Params]:
        """The points of a small space, for when random draws keep finding those already tried."""
        space = self.study.space
        is_small = math.prod(dimension.count for dimension in space.dimensions.values()) <= 2000
        return islice(space.points(), None if is_small and self.search.strategy not in ("two_stage", "grid") else 0)

    def _start(self, proposal: Proposal, sampler: SamplerRecord) -> Job:
        params, origin = proposal.predictor
        trial = TrialRecord(id=len(self.study.trials), sampler=sampler.id, params=params, origin=origin)
        if proposal.parent is not None:
            heir = trial.model_copy(update={"parent": proposal.parent, "rung": self.study.trials[proposal.parent].rung})
            trial = heir if self._freezes or self._may_inherit(heir) else trial
        return self._job(self.store.put_trial(trial), trial.rung)

    def _may_inherit(self, heir: TrialRecord) -> bool:
        """An heir is charged for its parent's queries, which must be near what the rung allows it."""
        job = self._job(heir, heir.rung)
        share = (job.config.training.queries or 0) * self.task.cost(job.config).small / self.rungs[heir.rung].work
        return self.task.can_inherit and job.checkpoint is not None and share < 2 and self._fits(job.work)

    def _sampler(self, suggestion: Suggestion) -> SamplerRecord:
        """The outer trial for a suggestion. A new one is profiled, and skipped if it cannot be of use."""
        samplers = self.study.samplers
        usable = [sampler for sampler in samplers if not sampler.closed]
        for sampler in reversed(samplers):
            if sampler.params == suggestion.params:
                found = sampler if sampler.twin is None else samplers[sampler.twin]
                if found.skipped or not found.closed:
                    return found
        config = self.study.space.config(suggestion.params)
        fields: dict[str, Any] = {"id": len(samplers), **suggestion._asdict()}
        try:
            profile = self.task.profile(config)
        except Exception as error:
            return self.store.put_sampler(
                SamplerRecord(**fields, skipped=f"{type(error).__name__}: {error}", closed=True)
            )
        fields |= {"fingerprint": profile.fingerprint, "metrics": profile.metrics}
        twin = next((sampler for sampler in usable if sampler.fingerprint == profile.fingerprint), None)
        if self.search.strategy == "grid":
            fields["fingerprint"] += f"-{len(samplers)}"
        elif twin:
            self.store.put_sampler(
                SamplerRecord(**fields, twin=twin.id, skipped=f"the same subgraphs as sampler {twin.id}", closed=True)
            )
            return twin
        elif self.study.trials and profile.metrics["sampling_ms"] > 1.5 * (config.limits.latency_ms or math.inf):
            fields |= {"skipped": "sampling alone breaks the latency limit", "closed": True}
        return self.store.put_sampler(SamplerRecord(**fields))

    def _job(self, trial: TrialRecord, rung: int) -> Job:
        study, start, scored_as = self.study, self._start_of(trial, rung), None
        source = trial if trial.results or trial.parent is None else study.trials[trial.parent]
        config = self._scheduled(study.space.config(study.params(trial)), rung)
        if start and source is not trial:
            config = config.replace("training", **start.schedule)
            config, scored_as = (study.config(source), config) if self._freezes else (config, None)
        # After a crash, a parent may have moved on from the weights that its heir was to have.
        checkpoint = self.checkpoints.get(str(source.id)) if start is source.latest else None
        cost, sample = self.task.cost(config), self.rungs[rung].sample
        done = start.schedule["queries"] * start.schedule["hold"] if start and checkpoint else 0
        work = ((config.training.queries or 0) - done) * cost.mixed(config.training.full_size) + sample * cost.scoring
        return Job(trial.id, rung, config, sample, work, checkpoint, scored_as)

    def _start_of(self, trial: TrialRecord, rung: int) -> Result | None:
        """The result from whose checkpoint a trial's job on `rung` continues."""
        return trial.latest if trial.results or trial.parent is None else self.study.trials[trial.parent].results[rung]

    def _scheduled(self, config: Config, rung: int) -> Config:
        if self.search.strategy != "grid":
            return config.replace("training", **plan.schedule(config, self.task.cost(config), self.rungs, rung))
        queries = self.rungs[0].work / self.task.cost(plan.reference(self.study.space)).small
        return config.replace("training", queries=config.training.queries or max(1, round(queries)))

    def _change(self, trial: TrialRecord, **fields: Any) -> TrialRecord:
        changed = trial.model_copy(update=fields)
        return trial if changed == trial else self.store.put_trial(changed)


def _identity(sampler: SamplerRecord, params: Params) -> tuple[Any, ...]:
    return sampler.fingerprint, *sorted(params.items())
