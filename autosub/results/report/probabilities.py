"""The report's part on a link predictor's probabilities: what they mean, and how often they come true."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from autosub.errors import AutosubError
from autosub.results.report.chart import Chart, Mark, Series
from autosub.results.report.words import readable, score
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.study import Study

if TYPE_CHECKING:
    from autosub.tasks.facts.reliability import Bin

LEAST_BINS = 2


class Probabilities(NamedTuple):
    """Some sentences, and the reliability plot unless they say why there is none."""

    sentences: list[str]
    chart: Chart | None = None


def probabilities(folder: StudyFolder, study: Study, may_calibrate: bool) -> Probabilities | None:
    """The part for a finished search for a link predictor; None for any other study.

    The plot takes seconds, so it is drawn only if the caller `may_calibrate`. No plugin is ever imported.
    """
    winner = study.record.winner
    if study.space.base.task != "link" or study.record.status != "finished" or not winner:
        return None
    if winner.parsed_config().plugins():
        return Probabilities(["There is no reliability plot: the model needs a plugin, and a report imports none."])
    if not may_calibrate:
        return Probabilities(["The command `autosub report` adds a reliability plot, which takes some seconds."])
    if not folder.model.is_dir():
        return Probabilities(["There is no reliability plot: the study's model is missing."])

    import torch

    from autosub.tasks.facts.reliability import reliability
    from autosub.tasks.link.learner import LinkLearner
    from autosub.tasks.saved import open_model

    try:
        learner = open_model(folder.model, None, torch.device("cpu"))
        if not isinstance(learner, LinkLearner):
            return Probabilities(["There is no reliability plot: the model in the study's folder predicts no links."])
        found = reliability(learner)
    except AutosubError as error:
        return Probabilities([f"There is no reliability plot: {error}"])
    if len(found.bins) < LEAST_BINS:
        return Probabilities([found.meaning, "There is no reliability plot: validation has too few facts for one."])
    return Probabilities([found.meaning], reliability_chart(found.bins))


def reliability_chart(bins: Sequence[Bin]) -> Chart:
    """A dot and its interval for each of `bins`, beside the diagonal on which they should lie."""
    dots, intervals = [], []
    for each in bins:
        tip = (
            f"promised {score(each.promised)}, observed {score(each.observed)} "
            f"({score(each.low)} to {score(each.high)}), in a sample of {readable(each.sampled)} triples"
        )
        dots.append(Mark(each.promised, each.observed, tip=tip))
        ends = [Mark(each.promised, each.low), Mark(each.promised, each.high)]
        intervals.append(Series("95% interval", "faint", ends, line=True, dots=False))
    highest = max(each.promised for each in bins)
    diagonal = Series("as promised", "winner", [Mark(0, 0), Mark(highest, highest)], line=True, dots=False)
    caption = (
        "Each dot is a range of probabilities, checked against validation facts that did not fit them. "
        "A dot below the diagonal promises too much."
    )
    series = [diagonal, *intervals, Series("observed", "main", dots)]
    return Chart("Reliability", caption, "probability", "share that are held-out facts", series)
