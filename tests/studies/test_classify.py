import csv
import json

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from typer.testing import CliRunner

from sayso.base.errors import UsageError
from sayso.cli import app
from sayso.studies.classifiers import classify, study
from sayso.studies.classifiers.methods import Problem, Setting, list_settings, predict_classes


def make_blobs(seed, rows=60, scale=1.0):
    classes = np.arange(rows) % 3
    noise = np.random.default_rng(seed).normal(size=(rows, 5))
    return scale * (2.5 * np.eye(5)[classes] + noise + 3), classes


def write_table(path, features, classes):
    np.savetxt(path, np.column_stack([features, classes + 1]), delimiter=",")
    return path


@pytest.fixture
def tables(tmp_path):
    return [write_table(tmp_path / f"{seed}.csv", *make_blobs(seed)) for seed in (0, 1)]


def test_knn_predictions_match_scikit_learn():
    (train, classes), (test, _) = make_blobs(0), make_blobs(1)
    problem = Problem(train, classes, test)
    for setting in list_settings("knn", train):
        p = {"cityblock": 1, "euclidean": 2, "minkowski": 3}[setting.parameters["metric"]]
        oracle = KNeighborsClassifier(setting.parameters["k"], p=p).fit(train, classes)
        assert np.array_equal(predict_classes(problem, setting), oracle.predict(test)), setting


def test_precomputed_kernels_match_libsvm_kernels():
    (train, classes), (test, _) = make_blobs(0), make_blobs(1)
    problem = Problem(train, classes, test)
    for setting in list_settings("svm", train):
        params = setting.parameters
        oracle = SVC(
            C=params["C"],
            kernel={"linear": "poly", "polynomial": "poly"}.get(params["kernel"], params["kernel"]),
            degree=params.get("degree", 1),
            gamma=params["gamma"],
            coef0=params.get("r", 0),
        ).fit(problem.train, classes)
        expected = oracle.predict(problem.test)
        assert np.array_equal(predict_classes(problem, setting), expected), setting


@pytest.mark.parametrize("network", ["pnn", "grnn"])
def test_small_spread_predicts_the_nearest_neighbour_without_underflow(network):
    (train, classes), (test, _) = make_blobs(0, scale=1000), make_blobs(1, scale=1000)
    predictions = predict_classes(Problem(train, classes, test), Setting(network, {"spread": 0.1}))
    assert np.array_equal(predictions, KNeighborsClassifier(1).fit(train, classes).predict(test))


def test_pnn_sums_class_weights_and_grnn_averages_class_ids():
    # The weights are 1/2 for class 0, and 2 ** -1.21 twice for class 2.
    problem = Problem(np.array([[-1], [1.1], [1.1]]), np.array([0, 2, 2]), np.zeros((1, 1)))
    assert predict_classes(problem, Setting("pnn", {"spread": 1})) == [2]
    assert predict_classes(problem, Setting("grnn", {"spread": 1})) == [1]


def test_parameter_selection_is_independent_of_the_test_data(tables, tmp_path):
    features, classes = make_blobs(2, scale=3)
    mislabelled_path = write_table(tmp_path / "other.csv", features, (classes + 1) % 3)
    runs = [classify(tables[0], test, standardize=True) for test in (tables[1], mislabelled_path)]
    chosen = [[score for score in run.scores if score.chosen] for run in runs]
    assert [score.setting for score in chosen[0]] == [score.setting for score in chosen[1]]
    assert [score.setting.classifier for score in chosen[0]] == ["knn", "svm", "pnn", "grnn"]
    assert all(score.accuracy > 0.75 for score in chosen[0])
    assert all(score.accuracy < 0.4 for score in chosen[1])


def test_editing_and_condensing_shrink_the_training_set(tables):
    result = classify(*tables, ["knn"], study.SELECTIONS)
    rows = {score.selection: score.rows for score in result.scores}
    assert 60 == rows["all"] > rows["edited"] > 30 > rows["condensed"]
    assert rows["edited-condensed"] < 20


def test_paper_tables_show_underflowed_and_stable_accuracies(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "is_isolet", lambda *_: True)
    paths = [str(write_table(tmp_path / f"{n}.csv", *make_blobs(n, scale=30))) for n in (0, 1)]
    lines = CliRunner().invoke(app, ["classify", *paths]).stdout.splitlines()
    stable = f"{KNeighborsClassifier(1).fit(*make_blobs(0)).score(*make_blobs(1)):.2%}"
    row = ["0.1", "0.00%", "0.00%", stable, "3.85%", "33.33%", stable]
    assert row in [line.split() for line in lines]


def test_classify_command_writes_the_same_rows_as_json_and_csv(tables, tmp_path):
    output = tmp_path / "scores.csv"
    run = CliRunner().invoke(app, ["classify", *map(str, tables), "--json", "--csv", str(output)])
    records = json.loads(run.stdout)
    rows = list(csv.DictReader(output.read_text().splitlines()))
    assert {record["classifier"] for record in records} == {"knn", "svm", "pnn", "grnn"}
    assert [float(row["accuracy"]) for row in rows] == [record["accuracy"] for record in records]
    assert records[0]["parameters"] == {"metric": rows[0]["metric"], "k": int(rows[0]["k"])}


def test_classify_command_does_not_overwrite_an_input(tables):
    before = tables[0].read_bytes()
    run = CliRunner().invoke(app, ["classify", *map(str, tables), "--csv", str(tables[0])])
    assert isinstance(run.exception, UsageError)
    assert tables[0].read_bytes() == before


def test_classify_command_replaces_only_an_unmodified_result_without_force(tables, tmp_path):
    output = tmp_path / "scores.csv"
    arguments = ["classify", *map(str, tables), "--classifier", "pnn", "--csv", str(output)]
    assert [CliRunner().invoke(app, arguments).exit_code for _ in range(2)] == [0, 0]
    result = output.read_text()
    output.write_text(result + "a note\n")
    assert "--force" in str(CliRunner().invoke(app, arguments).exception)
    assert output.read_text() == result + "a note\n"
    assert CliRunner().invoke(app, [*arguments, "--force"]).exit_code == 0
    assert output.read_text() == result


def test_classify_accepts_a_rare_label_and_constant_features(tmp_path):
    path = tmp_path / "tiny.csv"
    path.write_text("1,1,a\n1,1,a\n1,1,a\n1,1,b\n")
    result = classify(path, path, selections=study.SELECTIONS)
    assert {score.accuracy for score in result.scores} <= {0.25, 0.75}


def test_corpora_are_classified_by_their_lpc_features(speech_corpus):
    result = classify(speech_corpus.train, speech_corpus.test, ["svm"])
    assert next(score.accuracy for score in result.scores if score.chosen) > 0.8
