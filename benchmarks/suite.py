"""The graphs on which a search is judged. Set AUTOSUB_DATA to the folder that holds them."""

SUITE: dict[str, dict[str, list[str]]] = {
    "NELL23K": {},
    "WD-singer": {},
    "FB15K-237-10": {},
    "MKG-Y": {},
    "ConceptNet100k": {},
    "ILPC22-small": {},
    "drug-targets": {"target_relations": ["targets"]},
    "CoDEx-S": {},
}
"""By graph, the settings that say how to read it."""
