import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medmnist.evaluator import getACC, getAUC
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from metavqc.models.heads import for_all_classes, from_logits
from metavqc.studies.classification.champion import Champion
from metavqc.studies.classification.controls import fit_control
from metavqc.studies.classification.metrics import scores


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(2, 50))
def test_scores_match_scikit_learn_and_medmnist(seed, classes, levels):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(classes), rng.integers(classes, size=40)])
    odds = rng.integers(1, levels + 1, (len(labels), classes))  # few levels give many ties
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    found, predicted = scores(labels, probabilities), probabilities.argmax(axis=1)
    task = "binary-class" if classes == 2 else "multi-class"
    assert found["accuracy"] == pytest.approx(getACC(labels[:, None], probabilities, task))
    assert found["auc"] == pytest.approx(getAUC(labels[:, None], probabilities, task))
    assert found["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(labels, predicted)
    )
    assert found["confusion"] == metrics.confusion_matrix(labels, predicted).tolist()


@pytest.mark.parametrize("classes", ["3,8", "3,5,8"])
def test_stored_controls_match_scikit_learn(setup, classes):
    def stored(method):
        config, features = setup("paper", method, {"data.classes": classes}, "digits")
        control = fit_control(config, features["train_x"], features["train_y"])[0]
        return Champion.from_arrays(control), features

    logistic, features = stored("logistic")
    x, y, other = features["train_x"], features["train_y"], features["val_x"]
    expected = LogisticRegression(max_iter=1000).fit(x, y).predict_proba(other)
    assert logistic.probabilities(other) == pytest.approx(expected, abs=1e-6)
    expected = OneVsRestClassifier(SVC(class_weight="balanced")).fit(x, y).decision_function(other)
    expected = for_all_classes(from_logits(expected.reshape(len(other), -1)))
    assert stored("svc")[0].probabilities(other) == pytest.approx(expected, abs=1e-6)
    assert stored("majority")[0].probabilities(other)[0] == pytest.approx(np.bincount(y) / len(y))


def test_a_subsample_is_stated_and_keeps_every_class(setup, trained):
    changes = {"settings.max_samples": 50}
    assert 48 <= trained("paper", "svc", changes).record["train_samples"] <= 50
    x, y = np.random.default_rng(0).random((500, 8)), (np.arange(500) == 7).astype(int)
    assert fit_control(setup("paper", "svc", changes)[0], x, y)[1] == 50
