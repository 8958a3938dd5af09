"""A small graph whose classes show faintly in a node's features, and clearly in its neighbours'."""

import numpy as np

NODES, CLASSES, WIDTH = 240, 3, 20


def planted(seed=0, sparse=False, multi_label=False, split=True):
    rng = np.random.default_rng(seed)
    y = np.arange(NODES) % CLASSES
    linked = np.triu(rng.random((NODES, NODES)) < np.where(y[:, None] == y, 0.12, 0.005), 1)
    linked[0, 1:200] = True  # a hub
    linked[:, -1] = False  # and a node with no neighbour
    if sparse:
        x = rng.random((NODES, 6 * WIDTH)) < np.where(np.arange(6 * WIDTH) % CLASSES == y[:, None], 0.04, 0.01)
    else:
        x = rng.normal(size=(NODES, WIDTH)) + 0.4 * (np.arange(WIDTH) % CLASSES == y[:, None])
    arrays = {"edge_index": np.stack(np.nonzero(linked | linked.T)), "x": x.astype(np.float32)}
    arrays["y"] = np.column_stack([y == 0, y < 2, y == 2, y > 0]).astype(np.int64) if multi_label else y
    parts = np.split(rng.permutation(NODES), [90, 160])
    return arrays | (dict(zip(("train_idx", "valid_idx", "test_idx"), parts, strict=True)) if split else {})


def saved(path, arrays):
    np.savez(path, **{key: array for key, array in arrays.items() if array is not None})
    return str(path)
