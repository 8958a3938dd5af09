import hashlib
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autosub
from autosub.config.link import LinkSampler
from autosub.config.source import Source
from autosub.data.loading.comparing import same_facts
from autosub.data.loading.load import align
from autosub.data.splitting.split_files import write_splits
from autosub.tasks.link.task import LinkTask
from tests.data.triples import HEADER, SPLITS, as_text, load, named, random_triples, staged, write_folder


def random_pairs(count, entities=300, seed=0):
    """Pairs of which no two join the same entities."""
    rng, pairs = random.Random(seed), {}
    while len(pairs) < count:
        pair = tuple(f"e{n}" for n in rng.sample(range(entities), 2))
        pairs.setdefault(frozenset(pair), pair)
    return list(pairs.values())


# Each gives the relations under which fact number n stands, from n and a random number. A tilde reverses one.
KINDS = {
    "inverse": lambda n, x: ["parent", "~child"],
    "synonym": lambda n, x: ["buys", "purchases"],
    "for most facts": lambda n, x: ["parent"] + ["~child"] * (x < 0.6),
    "for few facts": lambda n, x: ["parent"] + ["~child"] * (x < 0.05),
    "for most of each": lambda n, x: ["parent"] * (x < 0.8) + ["~child"] * (x > 0.2),
    "either way": lambda n, x: ["married", "~spouse" if x < 0.5 else "spouse"],
    "chain": lambda n, x: ["a"] * (x < 0.6 or x > 0.97) + ["~b"] * (0.2 < x < 0.8) + ["c"] * (x > 0.4),
    "union": lambda n, x: [f"part{n % 5}", "~whole"],
    "part of a union": lambda n, x: [f"part{n % 5}"] + ["~whole"] * (x < 0.3),
    "many synonyms": lambda n, x: [f"word{k}" for k in range(14)],
    "rare": lambda n, x: [f"r{n // 3}", f"~r{n // 3}_inverse"],
    "rare within common": lambda n, x: ["common"] + [f"~rare{n % 4}"] * (n < 24),
}


def facts_of(kind, count=900, seed=0):
    """Lists of the triples that state one fact."""
    rng = random.Random(seed)
    return [
        [(t, r[1:], h) if r[0] == "~" else (h, r, t) for r in KINDS[kind](n, rng.random())]
        for n, (h, t) in enumerate(random_pairs(count, seed=seed))
    ]


def table(facts):
    return [HEADER, *(triple for fact in facts for triple in fact)]


def split_by_triple(dataset):
    return {triple: split for split in SPLITS for triple in named(dataset, split)}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=4)
@given(seed=st.integers(0, 1000), share=st.sampled_from([0.01, 0.05, 0.4]))
def test_a_fact_stands_in_one_split(kind, seed, share):
    facts = facts_of(kind, seed=seed)
    dataset = staged(table(facts), split={"seed": seed, "valid": share, "test": share})
    split = split_by_triple(dataset)
    assert split.keys() == set(table(facts)[1:])
    assert all(len({split[triple] for triple in fact}) == 1 for fact in facts)
    assert (dataset.report.unseen_entities, dataset.report.unseen_relations) == (0, 0)
    assert dataset.report.grouping.restated == sum(len(fact) for fact in facts if len(fact) > 1)
    assert dataset.leave_out == "pair"


@pytest.mark.parametrize("kind", KINDS)
def test_a_restatement_outside_the_targets_is_dropped(tmp_path, kind):
    facts = facts_of(kind)
    target = facts[0][-1][1] if kind.startswith("rare") else next(fact for fact in facts if len(fact) > 1)[0][1]
    dataset = load(tmp_path / "graph.csv", as_text(table(facts)), target_relations=[target])
    held_out = named(dataset, "valid", "test")
    restating = {triple for fact in facts if held_out & set(fact) for triple in fact} - held_out
    assert {relation for _, relation, _ in held_out} == {target}
    assert named(dataset, "train") == set(table(facts)[1:]) - held_out - restating
    assert dataset.report.restated_off_target == len(restating)
    assert same_facts(Source(data=str(tmp_path / "graph.csv"), target_relations=[target]), dataset)


def test_rare_relations_reach_every_split_with_their_inverses():
    dataset = staged(table(facts_of("rare", 90)) + random_triples(3000, 300, 1, seed=1))
    for split in SPLITS:
        assert {relation for _, relation, _ in named(dataset, split)} == set(dataset.relations)


def drawn(head, relation, tail):
    """The split of a lone triple, in Python's own integers."""

    def hashed(name):
        return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8, salt=bytes(8)).digest(), "little")

    def mix(bits):
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ bits >> shift) * factor % 2**64
        return bits ^ bits >> 31

    draw = mix(mix((hashed(head) + hashed(tail)) % 2**64) ^ hashed(relation)) / 2**64
    return "test" if draw < 0.05 else "valid" if draw < 0.1 else "train"


def correlated():
    rng = random.Random(0)
    shares = {"born_in": (0, 0.6), "lives_in": (0.42, 1)}
    draws = [(pair, rng.random()) for pair in random_pairs(3000, 200)]
    return [(h, name, t) for (h, t), x in draws for name, (low, high) in shares.items() if low <= x < high]


def crowded():
    rng = random.Random(0)
    return [(h, f"effect{r}", t) for h, t in random_pairs(600, 60) for r in rng.sample(range(100), rng.choice([5, 60]))]


@pytest.mark.parametrize(
    "rows",
    [random_triples(4000, 200), random_triples(2000, 30, 3), correlated(), crowded()],
    ids=["sparse", "dense", "correlated", "crowded"],
)
def test_without_restatements_each_triple_goes_by_its_own_hash(rows):
    assert split_by_triple(staged(rows)) == {row: drawn(*row) for row in rows}


def test_a_rare_relation_does_not_tie_two_common_ones():
    rows = correlated()
    both = [(h, t) for h, r, t in rows if r == "born_in" and (h, "lives_in", t) in set(rows)][:8]
    split = split_by_triple(staged(rows + [(h, "never_left", t) for h, t in both]))
    assert all(split[h, "born_in", t] == split[h, "lives_in", t] == split[h, "never_left", t] for h, t in both)
    assert all(split[h, r, t] == drawn(h, r, t) for h, r, t in rows if (h, t) not in both)


def test_a_growing_file_keeps_old_triples_in_place():
    facts = facts_of("for most of each", 6000)
    assert split_by_triple(staged(table(facts[:4000]))).items() <= split_by_triple(staged(table(facts))).items()
    rows = random_triples(3000, 200, 2)
    doubled = rows + [(t, f"inverse_{r}", h) for h, r, t in rows]
    assert split_by_triple(staged(rows)).items() <= split_by_triple(staged(doubled)).items()


def test_a_user_s_own_split_stays_as_given(tmp_path):
    rows = table(facts_of("inverse"))[1:]
    parts = rows[200:] + rows[:200:2], rows[1:100:2], rows[101:200:2]
    dataset = load(write_folder(tmp_path, *parts))
    assert [named(dataset, split) for split in SPLITS] == list(map(set, parts))
    assert named(align(dataset, staged([row for row in rows if row[1] == "parent"] + parts[0])), "test") == {*parts[2]}


@pytest.mark.parametrize("trained", ["both", "parent", "mirrored"])
@pytest.mark.parametrize("scored", ["both", "parent"])
def test_other_data_scores_no_restatement_of_what_the_model_learnt(trained, scored):
    facts = facts_of("inverse", 2000)
    forms = {
        "both": facts,
        "parent": [fact[:1] for fact in facts],
        "mirrored": [[fact[0][::-1]] for fact in facts],
    }
    model_data = staged(table(forms[trained][:1200]))
    other = staged(table(forms[scored]), split={"seed": 1})
    learnt = {frozenset((h, t)) for h, _, t in named(model_data, "train")}
    dataset = align(other, model_data)
    for split in SPLITS[1:]:
        assert named(dataset, split) == {(h, r, t) for h, r, t in named(other, split) if {h, t} not in learnt}
    assert dataset.graph.relations == model_data.graph.relations


def test_training_queries_see_no_restatement():
    """Here they are too few for their share alone to mark them as a shortcut."""
    common = [(h, "knows", t) for h, t in random_pairs(5000, 2000, seed=1)]
    facts = [[(f"x{h}", r, f"x{t}") for h, r, t in fact] for fact in facts_of("inverse", 40)]
    dataset = staged(table(facts) + common + [(f"xe{n}", "knows", "e0") for n in range(300)])
    queries = LinkTask(dataset).training_queries(np.arange(2 * len(dataset.train)), LinkSampler())
    assert (queries.unlinked == queries.answer).all()


def test_random_facts_with_inverses_score_at_chance(tmp_path):
    """The same training on a split by triple shows that it would find the leak."""
    rows = table(facts_of("inverse", 1200))[1:]
    (tmp_path / "graph.csv").write_text(as_text(rows))
    random.Random(0).shuffle(rows)
    write_folder(tmp_path / "leaky", rows[240:], rows[:120], rows[120:240])
    scores = {}
    for data in ("graph.csv", "leaky"):
        config = {"data": str(tmp_path / data), "predictor": {"dim": 16, "layers": 2}, "training": {"queries": 2000}}
        scores[data] = autosub.evaluate(autosub.train(config, tmp_path / f"model of {data}").model_path).mrr
    chance = sum(1 / rank for rank in range(1, 301)) / 300
    assert scores["graph.csv"] < 2.5 * chance
    assert scores["leaky"] > 0.5


def test_same_facts(tmp_path):
    rows = table(facts_of("inverse"))[1:]
    stored = load(write_folder(tmp_path / "by triple", rows[200:], rows[:100], rows[100:200]))

    def holds_the_same(rows, stored):
        (tmp_path / "graph.csv").write_text(as_text(rows))
        return same_facts(Source(data=str(tmp_path / "graph.csv")), stored)

    assert holds_the_same(rows[::-1] + rows[:3], stored)
    assert not holds_the_same(rows[1:], stored)
    assert not holds_the_same([*rows, rows[0][::-1]], stored)
    assert not holds_the_same([*rows[1:], rows[0][::-1]], stored)
    assert not holds_the_same([*rows, ("new", "parent", "e1")], stored)
    assert same_facts(Source(data=str(tmp_path / "by triple")), stored)
    assert not same_facts(
        Source(data=str(write_folder(tmp_path / "moved", rows[200:], rows[:99], rows[99:200]))), stored
    )

    targeted = staged(rows, target_relations=["parent"])
    dropped = sorted(set(rows) - named(targeted))
    write_splits(targeted, tmp_path / "splits")
    assert holds_the_same(rows, targeted) and holds_the_same(rows, load(tmp_path / "splits"))
    assert not holds_the_same([row for row in rows if row != dropped[0]], targeted)
    unrelated = next(row[::-1] for row in named(targeted, "train") if row[1] == "child")
    assert not holds_the_same([unrelated if row == dropped[0] else row for row in rows], targeted)
