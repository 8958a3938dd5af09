"""An ensemble as safetensors, and back again on a graph that may be another."""

import json
from collections.abc import Container

import numpy as np
import safetensors.numpy

from autosub.data.entities.table import EntityTable
from autosub.errors import InputError
from autosub.scorers.combiner import Combiner
from autosub.scorers.registry import scorer_class
from autosub.scorers.scorer import Asked, Opinion, Scorer, State
from autosub.tasks.link.ensemble import ScorerEnsemble


def ensemble_state(ensemble: ScorerEnsemble) -> bytes:
    """An array's name is the number of its scorer or combiner, a slash, and its key. `contents` holds JSON."""
    states = [each.state() for each in ensemble.scorers.values()] + [each.state() for each in ensemble.combiners]
    arrays = {
        f"{number}/{key}": np.ascontiguousarray(array)
        for number, state in enumerate(states)
        for key, array in state.items()
    }
    contents = {
        "scorers": list(ensemble.scorers),
        "combiners": len(ensemble.combiners),
        "fitted_on": ensemble.fitted_on,
        "columns": {name: [own.start, own.stop] for name, own in ensemble.columns.items()},
    }
    return safetensors.numpy.save(arrays | {"contents": np.frombuffer(json.dumps(contents).encode(), np.uint8)})


def restore_ensemble(
    saved: bytes, allowed: Container[str], table: EntityTable, seed: int
) -> tuple[ScorerEnsemble | None, list[str]]:
    """The `saved` ensemble on the graph of `table`, and a sentence for each scorer that cannot work there.

    The ensemble is None if none can. Only scorers that are `allowed` are loaded, since a plugin's code runs on import.
    """
    arrays = safetensors.numpy.load(saved)
    contents = json.loads(arrays["contents"].tobytes())
    names, columns = contents["scorers"], {name: slice(*ends) for name, ends in contents["columns"].items()}

    def state_of(number: int) -> State:
        prefix = f"{number}/"
        return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

    combiners = [Combiner.restored(state_of(len(names) + fold)) for fold in range(contents["combiners"])]
    scorers: dict[str, Scorer] = {}
    remarks = []
    for number, name in enumerate(names):
        if name not in allowed:
            raise InputError(f"The saved scorers hold {name!r}, which the model's config does not name.")
        kind, state = scorer_class(name), state_of(number)
        if need := kind.lacks(table, state):
            remarks.append(f"On this data the model does without the scorer {name}, which needs {need}.")
            if combiners:  # they expect its figures
                scorers[name] = _Silent(combiners[0].average_figures[columns[name]])
        else:
            scorers[name] = kind(table, seed, state)
    ensemble = ScorerEnsemble(scorers, combiners, contents["fitted_on"], columns)
    return (ensemble if len(remarks) < len(names) else None), remarks


class _Silent(Scorer):
    """Stands in for a scorer that cannot work, with the same average `figures` for every candidate."""

    def __init__(self, figures: np.ndarray) -> None:
        self._figures = figures

    def consult(self, asked: Asked) -> Opinion:
        return Opinion(asked.shortlist[:, :0], lambda candidates: np.tile(self._figures, (*candidates.shape, 1)))
