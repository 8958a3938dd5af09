"""A graph whose missing and wrong facts are known: a drug treats the disease of the gene that it targets."""

import numpy as np
import pandas as pd

from tests.graphs import write_folder

ROLES = ["head", "relation", "tail"]
GENES = 24
DRUGS = ["=1+1", "007", 'Al, "Jr"', *(f"drug{number}" for number in range(3, 216))]
TREATS = [(drug, "treats", f"disease{number % GENES}") for number, drug in enumerate(DRUGS)]
_order = np.random.RandomState(0).permutation(np.arange(3, len(DRUGS)))
VALID, TEST = ([TREATS[number] for number in part] for part in (_order[:35], _order[35:70]))
MISSING = [TREATS[number] for number in (0, 1, 2, *_order[70:77])]
"""True, and in no split."""
WRONG = [(DRUGS[number], "treats", f"disease{(number + 7) % GENES}") for number in _order[77:82]]
"""False, and in training."""

TRAIN = [triple for triple in TREATS if triple not in VALID + TEST + MISSING] + WRONG
TRAIN += [(drug, "targets", f"gene{number % GENES}") for number, drug in enumerate(DRUGS)]
TRAIN += [(f"gene{number}", "causes", f"disease{number}") for number in range(GENES)]
_pairs = [(f"gene{number}", f"gene{(number + 1) % GENES}") for number in range(GENES)]
TRAIN += [(first, "binds", second) for first, second in _pairs] + [
    (second, "binds", first) for first, second in _pairs[3:]
]
KNOWN = {*TRAIN, *VALID, *TEST}


def write_clinic(folder, test=TEST):
    """The data's folder, and its entity table."""
    names = sorted({name for head, _, tail in TRAIN for name in (head, tail)})
    types = ["Drug" if name in DRUGS else name.rstrip("0123456789").title() for name in names]
    data = write_folder(folder / "data", {"train": TRAIN, "valid": VALID, "test": test})
    pd.DataFrame({"id": names, "label": [f"The {name}" for name in names], "type": types}).to_csv(
        folder / "nodes.csv", index=False
    )
    return data, folder / "nodes.csv"


def triples_of(rows):
    return list(rows[ROLES].itertuples(index=False, name=None))


def ids_of(answerer, triples):
    entities, relations = answerer.entities, answerer.relations
    return np.array([(entities.find(head), relations.find(name), entities.find(tail)) for head, name, tail in triples])
