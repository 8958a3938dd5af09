"""Small graphs for tests."""

import numpy as np

from autosub.data.graph import build_graph


def random_triples(seed, entities=40, relations=3, count=160):
    """Distinct triples, with parallel edges, mirrors and self-loops among them."""
    generator = np.random.default_rng(seed)
    triples = generator.integers(0, [entities, relations, entities], (count, 3))
    some = triples[: count // 8]
    parallel = np.c_[some[:, 0], (some[:, 1] + 1) % relations, some[:, 2]]
    loops = np.c_[some[:3, 0], some[:3, 1], some[:3, 0]]
    return np.unique(np.r_[triples, parallel, some[::2, ::-1], loops], axis=0)


def graph_of(triples, entities=40, relations=3):
    return build_graph(triples, entities, relations, entities)


def directed(triples):
    """Each triple and its inverse, as (source, directed relation, target)."""
    head, relation, tail = triples.T
    return np.r_[np.c_[head, 2 * relation, tail], np.c_[tail, 2 * relation + 1, head]]


def family_triples(families=60):
    """Named triples in which `grandparent` and `sibling` follow from `parent`."""
    triples = []
    for family in range(families):
        elder, parents = f"elder{family}", [f"parent{family}.{i}" for i in range(2)]
        triples.append((elder, "knows", f"elder{(family * 7 + 1) % families}"))
        for parent in parents:
            children = [f"child{parent[6:]}.{i}" for i in range(2)]
            triples += [(parent, "parent", elder), (children[0], "sibling", children[1])]
            for child in children:
                triples += [(child, "parent", parent), (child, "grandparent", elder)]
    return triples


def write_family(folder, families=60):
    """A data folder whose held-out triples can all be inferred."""
    triples = family_triples(families)
    held_out = [triple for triple in triples if triple[1] == "grandparent"][::3]
    splits = {"train": [t for t in triples if t not in held_out], "valid": held_out[::2], "test": held_out[1::2]}
    return write_folder(folder, splits)


def write_folder(folder, splits):
    folder.mkdir(parents=True, exist_ok=True)
    for name, triples in splits.items():
        (folder / f"{name}.txt").write_text("".join("\t".join(map(str, triple)) + "\n" for triple in triples))
    return folder
