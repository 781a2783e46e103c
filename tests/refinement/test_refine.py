"""Learning a refinement: the solver, honesty, privacy, bounds and updates."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from nbspark.model.refinement import Refinement
from nbspark.model.refinement_vectors import Matrix
from nbspark.options.tokens import TokenSettings
from nbspark.text.strings import Strings, offsets_from
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.refine import BayesScores, Examples, RefineSettings, refine
from nbspark.tuning.refine.solver import STEP, WEIGHT, new_table, restrict, solve

TOKENIZER = Tokenizer(TokenSettings())


def topics(size, classes=3, seed=0):
    """(label numbers, text): each text has a few words of its class among common ones."""
    random = np.random.default_rng(seed)
    rows = []
    for label in random.integers(0, classes, size).tolist():
        words = [f"t{label}x{word}" for word in random.integers(0, 12, 3)]
        words += [f"w{word}" for word in random.integers(0, 60, 8)]
        rows.append(([label], " ".join(random.permutation(words))))
    return rows


def examples_of(rows, classes=3, **changes):
    labels, texts = zip(*rows, strict=True)
    size = len(rows)
    return Examples(
        texts=TOKENIZER.array(texts),
        label_offsets=offsets_from(np.array([len(own) for own in labels])),
        label_numbers=np.array([label for own in labels for label in own], np.int64),
        weights=np.ones(size),
        groups=np.arange(size),
        folds=np.arange(size) % 5,
        names=tuple(f"c{label}" for label in range(classes)),
        is_multilabel=any(len(own) != 1 for own in labels),
    )._replace(**changes)


def learn(examples, previous=None, bayes=None, **settings):
    """Naive Bayes has no opinion unless `bayes` is given, so the scores are the linear ones."""
    size = len(examples.texts)
    bayes = np.zeros((size, len(examples.names))) if bayes is None else bayes
    return refine(examples, BayesScores(np.arange(size), bayes), TOKENIZER, RefineSettings(**settings), previous)


def tokens_of(texts):
    return TOKENIZER(Strings.of(TOKENIZER.array(texts)))


def scores_of(refinement, texts):
    return refinement.scores(tokens_of(texts), np.zeros((len(texts), len(refinement.names))))


def accuracy(refinement, rows):
    labels, texts = zip(*rows, strict=True)
    return np.mean(scores_of(refinement, texts).argmax(axis=1) == np.ravel(labels))


def amounts_of(refinement, text):
    explained = refinement.explain(tokens_of([text]))
    return dict(zip(explained.terms, explained.amounts, strict=True))


def test_each_lane_of_the_solver_reaches_liblinears_optimum():
    random = np.random.default_rng(0)
    features = sparse.random(150, 30, 0.2, "csr", np.float32, random_state=0)
    targets = np.sign(features @ random.normal(size=(30, 8)) + random.normal(size=(150, 8))).astype(np.float32)
    targets[::4, 5] = 0
    costs = random.uniform(0.5, 2, 150).astype(np.float32)
    steps = random.uniform(0.2, 3, (30, 8))
    table = new_table(31)
    table[0, STEP] = 1
    table[1:, STEP] = steps
    whole = Matrix(features.indptr.astype(np.int64), features.indices.astype(np.uint32), features.data)
    solve(*restrict(whole, np.arange(150), np.arange(1, 31, dtype=np.uint32)), targets, costs, table, 600)
    for lane in range(8):
        used = targets[:, lane] != 0
        scales = np.sqrt(steps[:, lane])
        svm = LinearSVC(dual=False, tol=1e-9).fit(features.toarray()[used] * scales, targets[used, lane], costs[used])
        np.testing.assert_allclose(table[:, WEIGHT, lane], [*svm.intercept_, *svm.coef_[0] * scales], atol=2e-3)


def test_word_order_is_learnt_only_with_richer_terms():
    rows = [
        ([at % 2], f"{text} {('dog bites man', 'man bites dog')[at % 2]}") for at, (_, text) in enumerate(topics(500))
    ]
    examples = examples_of(rows[:300], classes=2)
    assert accuracy(learn(examples).refinement, rows[300:]) > 0.98
    assert accuracy(learn(examples, richer=False).refinement, rows[300:]) < 0.65


def test_held_out_scores_owe_nothing_to_their_own_labels():
    rows = topics(400)
    relabelled = [([(labels[0] + (at % 5 == 0)) % 3], text) for at, (labels, text) in enumerate(rows)]
    first, second = learn(examples_of(rows)), learn(examples_of(relabelled))
    in_fold = first.positions % 5 == 0
    assert in_fold.sum() == 80
    # Rounds that share a pass also share its order of documents, which moves a score slightly.
    np.testing.assert_allclose(first.scores[in_fold], second.scores[in_fold], atol=0.03)
    assert np.abs(first.scores[~in_fold] - second.scores[~in_fold]).max() > 0.5


def test_the_number_of_threads_changes_nothing():
    examples = examples_of(topics(6_000, classes=9), classes=9)
    threads = pa.cpu_count()
    packed = set()
    try:
        for count in (1, 4):
            pa.set_cpu_count(count)
            packed.add(learn(examples).refinement.to_bytes())
    finally:
        pa.set_cpu_count(threads)
    assert len(packed) == 1


def test_weights_count_relative_to_each_other():
    rows = [*topics(200), ([0], "disputed words"), ([1], "disputed words")]
    for heavy in (0, 1):
        weights = np.ones(202)
        weights[200 + heavy] = 9
        scores = [
            scores_of(learn(examples_of(rows, weights=weights * scale)).refinement, ["disputed words"])
            for scale in (1, 0.001)
        ]
        assert scores[0].argmax() == heavy
        np.testing.assert_allclose(*scores, atol=1e-3)


def test_class_costs_favour_a_class():
    examples = examples_of(topics(300))
    texts = [f"w{word} w{word + 1}" for word in range(50)]
    plain = scores_of(learn(examples).refinement, texts)
    favoured = scores_of(learn(examples, class_costs=np.array([0.1, 0.1, 3.0])).refinement, texts)
    assert (favoured - plain).mean(axis=0).argmax() == 2


def test_a_rare_class_is_found_more_often_than_with_equal_costs():
    def with_rare_class(rows):
        return [([int(labels[0] == 0 and at % 2 == 0)], text) for at, (labels, text) in enumerate(rows)]

    examples = examples_of(with_rare_class(topics(800, classes=20)), classes=2)
    rare = [text for labels, text in with_rare_class(topics(2_000, classes=20, seed=1)) if labels == [1]]
    balanced = scores_of(learn(examples).refinement, rare).argmax(axis=1)
    equal = scores_of(learn(examples, class_costs=np.ones(2)).refinement, rare).argmax(axis=1)
    assert balanced.mean() > equal.mean()


def test_several_labels_or_none():
    single = topics(900)
    rows = [
        (sorted({*a, *b}), f"{one} {other}") for (a, one), (b, other) in zip(single[::2], single[1::2], strict=True)
    ]
    rows += [([], f"w{word} w{word // 2} w{word // 3}") for word in range(60)]
    refined = learn(examples_of(rows))
    truth = np.array([[label in rows[at][0] for label in range(3)] for at in refined.positions])
    assert np.mean((refined.scores > 0) == truth) > 0.97


def test_the_blend_follows_how_good_naive_bayes_is():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 600)
    noise = random.normal(size=(600, 3))
    unlearnable = [([label], text) for label, (_, text) in zip(labels, topics(600, seed=1), strict=True)]
    helped = learn(examples_of(unlearnable), bayes=np.eye(3)[labels] + noise / 10)
    assert np.mean(helped.scores.argmax(axis=1) == labels) > 0.9
    examples = examples_of(topics(600))
    misled = learn(examples, bayes=noise * 1000)
    assert np.mean(misled.scores.argmax(axis=1) == examples.label_numbers) > 0.97


def test_an_impossible_class_stays_impossible():
    examples = examples_of(topics(200))
    bayes = np.eye(3)[examples.label_numbers]
    bayes[::7, 2] = -np.inf
    refined = learn(examples, bayes=bayes)
    assert np.array_equal(np.isfinite(refined.scores), np.isfinite(bayes))


def test_explanations_add_up_after_a_round_trip():
    examples = examples_of(topics(200))
    learnt = learn(examples, bayes=np.eye(3)[examples.label_numbers]).refinement
    loaded = Refinement.from_bytes(learnt.to_bytes())
    bayes = np.array([[-3.0, -9.0, -4.0]])
    assert loaded.blend > 0
    for text in ("t0x1 w3 w3 unseen t1x2", "", "你好"):
        explained = loaded.explain(tokens_of([text]))
        total = explained.amounts.sum(axis=0) + explained.bias + explained.bayes_factor * bayes
        np.testing.assert_allclose(total, learnt.scores(tokens_of([text]), bayes), atol=1e-12)


def test_damaged_bytes_are_refused():
    refinement = learn(examples_of(topics(50))).refinement
    out_of_range = replace(refinement, weights=refinement.weights._replace(classes=refinement.weights.classes + 1))
    for packed in (b"", b"not arrow", refinement.to_bytes()[:-500], out_of_range.to_bytes()):
        with pytest.raises(ValueError, match="refinement"):
            Refinement.from_bytes(packed)


def test_texts_without_terms_teach_nothing():
    assert learn(examples_of([([0], ""), ([1], "...")])) is None


def test_the_order_of_one_documents_words_is_not_stored():
    secret = "alice owes bob nine pounds 张三欠李四"
    rows = [*topics(100), ([0], secret), ([0], f"{secret} w1"), ([1], "alice owes")]
    refinement = learn(examples_of(rows, groups=np.array([*range(100), 100, 100, 101]))).refinement
    amounts = amounts_of(refinement, secret)
    assert amounts["bob"][0] > 0
    assert not amounts["alice owes"].any()  # two groups have it, but no class has it twice
    assert not {"owes bob", "nine pounds", "[s b]", "[张三欠]"} & amounts.keys()
    assert np.all(np.diff(refinement.weights.keys.astype(np.int64)) > 0)


def test_weights_do_not_show_which_rare_words_came_together():
    rows = [*topics(100), ([0], "alice measles t1x1 t1x2"), ([0], "bob mumps t0x1 t0x2 t0x3")]
    amounts = amounts_of(learn(examples_of(rows), richer=False).refinement, "alice measles bob mumps")
    assert len({amount[0] for amount in amounts.values()}) == 1
    assert amounts["alice"][0] > 0


def test_min_docs_holds_for_every_kind_of_term():
    rows = [
        *topics(100),
        *[([0], f"quick fox w{at}") for at in range(4)],
        *[([0], f"lazy hen w{at}") for at in range(5)],
    ]
    refinement = learn(examples_of(rows), min_docs=5).refinement
    assert refinement.weights.term_documents.min() >= 5
    assert not amounts_of(refinement, "quick fox")
    assert {"lazy", "lazy hen", "[azy]"} <= amounts_of(refinement, "lazy hen").keys()


def test_only_selected_terms_are_stored_and_each_fold_has_its_own():
    examples = examples_of(topics(300))
    telling = pa.array([f"t{label}x{word}" for label in range(3) for word in range(12)])
    refined = learn(examples, richer=False, selected=telling, selected_by_fold=[pa.array(["w1", "w2"])] * 5)
    assert refined.refinement.weights.keys.size == 36
    assert accuracy(refined.refinement, topics(200, seed=1)) > 0.98
    assert np.mean(refined.scores.argmax(axis=1) == examples.label_numbers) < 0.45
    narrowed = learn(examples, refined.refinement, richer=False, selected=telling[:5]).refinement
    assert amounts_of(narrowed, "t0x4 t0x5 w1").keys() == {"t0x4"}


def test_many_classes_within_a_small_bound_keep_to_their_own_terms():
    rows = topics(4_000, classes=500)
    refinement = learn(examples_of(rows, classes=500), richer=False, megabytes=1).refinement
    assert refinement.weights.values.size == len({(word, labels[0]) for labels, text in rows for word in text.split()})
    assert accuracy(refinement, topics(500, classes=500, seed=1)) > 0.9


def test_the_commonest_terms_stay_when_there_are_too_many(monkeypatch):
    monkeypatch.setattr("nbspark.tuning.refine.columns.MAX_TERMS", 96)
    refinement = learn(examples_of([*topics(300), ([0], "rarity")]), richer=False).refinement
    assert amounts_of(refinement, "rarity t0x1").keys() == {"t0x1"}
    assert accuracy(Refinement.from_bytes(refinement.to_bytes()), topics(200, seed=1)) > 0.98


def test_a_batch_of_one_new_class_leaves_the_others_learnt():
    rows = topics(800, classes=4)
    old = examples_of([row for row in rows if row[0] != [0]], classes=4)
    old = old._replace(label_numbers=old.label_numbers - 1, names=old.names[1:])
    new = examples_of([row for row in rows if row[0] == [0]], classes=4)
    refinement = learn(new, learn(old).refinement).refinement
    assert refinement.documents == 800
    assert accuracy(refinement, topics(400, classes=4, seed=1)) > 0.97


def test_small_batches_add_up():
    rows = topics(600, classes=30)
    test = topics(600, classes=30, seed=1)
    refinement = None
    for start in range(0, 600, 60):
        refinement = learn(examples_of(rows[start : start + 60], classes=30), refinement).refinement
    whole = accuracy(learn(examples_of(rows, classes=30)).refinement, test)
    assert accuracy(refinement, test) > whole - 0.01 > 0.9
