"""The sentences of a verdict that say where a model's score comes from."""

from typing import Any

from autosub.tasks.scorer_budget import PARTS_QUERIES
from autosub.tuning.study.records import Winner

_PART_NAMES = {"predictor": "the predictor (the GNN) alone", "paths": "plain path counts"}


def no_known_answer(results: dict[str, Any]) -> str:
    """How the model does on new entities, in an evaluation that has some."""
    cold = results.get("no_known_answer")
    if not cold or cold["queries"] == results["queries"]:
        return ""
    return (
        f"On the {cold['queries']:,} for which no answer is known yet, it is {cold['mrr']:.3f}, "
        f"where popularity gets {cold['popularity_mrr']:.3f}."
    )


def parts_alone(winner: Winner) -> str:
    """Each part's score, beside the whole model's on the same queries."""
    if not (winner.parts and winner.test):
        return ""
    others = {name: score for name, score in winner.parts.items() if name != "model"}
    listed = [f"{_PART_NAMES.get(name, f'{name} alone')} {score:.3f}" for name, score in others.items()]
    sample = "the same queries"
    if winner.test["queries"] > PARTS_QUERIES:
        sample = f"a sample of {PARTS_QUERIES:,}, where a difference of 0.01 can be chance,"
    return f"On {sample} the model gets {winner.parts['model']:.3f}, {_joined(listed)}."


def scorers(winner: Winner) -> str:
    """Which scorers the model has, what they gain, and why it lacks the others."""
    sentences = []
    if winner.scorer_gain:
        kept, (gain, margin) = [each.name for each in winner.auditions if not each.dropped], winner.scorer_gain
        noun, verb = ("scorers", "add") if len(kept) > 1 else ("scorer", "adds")
        subject = f"The {noun} {_joined(kept)}, with the combiner, {verb}"
        sentences.append(
            f"{subject} {gain:.3f} on validation (95% interval {gain - margin:z.3f} to {gain + margin:.3f})."
        )
    if dropped := [f"{each.name} ({each.dropped})" for each in winner.auditions if each.dropped]:
        sentences.append(f"Scorers left out: {_joined(dropped)}.")
    return " ".join(sentences)


def _joined(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
