"""Holds out all target facts of some entities, as if those were new."""

import numpy as np

from autosub.config.source import Split
from autosub.data.drafting.draft import Draft
from autosub.data.report import Division
from autosub.data.splitting.by_hash import name_hashes
from autosub.data.splitting.facts import TEST, TRAIN, VALID, Facts
from autosub.errors import InputError


def split_by_entity(draft: Draft, facts: Facts, split: Split, where: object) -> None:
    """Make the splits of `draft`. The shares are of the entities at the end `split.unseen` of the target triples.

    A hash of their names and the seed picks them. Raises `InputError` if they are too few.
    """
    target_triples = facts.triples[facts.targets[facts.triples[:, 1]]]
    ends = target_triples[:, 0 if split.unseen == "head" else 2]
    candidates = np.unique(ends)
    tested, validated = (max(1, round(share * len(candidates))) if share else 0 for share in (split.test, split.valid))
    if tested + validated >= len(candidates):
        raise InputError(
            f"{where}: split.unseen is {split.unseen}, but only {len(candidates):,} entities stand at that end of "
            "the target triples. Each split needs one."
        )
    # Test takes the lowest hashes, so that changing the validation share leaves it alone.
    drawn = candidates[np.argsort(name_hashes(draft.entities.take(candidates), split.seed))]
    entity_part = np.full(len(draft.entities), TRAIN, np.int8)
    entity_part[drawn[: tested + validated]] = VALID
    entity_part[drawn[:tested]] = TEST

    part = np.full(facts.count, TRAIN, np.int8)
    np.maximum.at(part, facts.of(target_triples), entity_part[ends])  # a mirrored fact may have two such entities
    facts.divide(draft, part)
    summary = (
        f"Of the {len(candidates):,} {split.unseen}s of target triples, {validated:,} have all those triples held out "
        f"for validation and {tested:,} for the test."
    )
    draft.division = Division(method="unseen", settings=split.model_dump(), summary=summary)
