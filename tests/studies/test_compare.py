import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sayso.base.errors import SaysoError, UsageError
from sayso.cli import app
from sayso.corpus import Clip, read_clips, read_corpus
from sayso.engine import extract_itakura_utterance
from sayso.engine.itakura import build_itakura_model
from sayso.evaluation import evaluate
from sayso.studies.templates import compare
from sayso.studies.templates.draws import draw_subsets
from sayso.training import pipeline


def make_clips(keyword_count, speakers, utterance_count):
    return [
        Clip(Path(f"{keyword}/{speaker}_{index}.wav"), f"w{keyword}", f"s{speaker}")
        for keyword in range(keyword_count)
        for speaker in speakers
        for index in range(utterance_count)
    ]


def test_draw_subsets_returns_balanced_sets_of_the_papers_size():
    corpora = make_clips(40, range(18), 10), make_clips(40, range(20, 30), 5)
    train, test = draw_subsets(*corpora, seed=0, draw_index=0)
    for subset, count, speakers in ((train, 333, 9), (test, 100, 6)):
        counts = Counter(clip.word for clip in subset)
        assert len(set(subset)) == count
        assert len({clip.speaker for clip in subset}) == speakers
        assert len(counts) == 18
        assert max(counts.values()) - min(counts.values()) == 1
    assert {clip.word for clip in train} == {clip.word for clip in test}


def test_draw_subsets_depends_only_on_the_seed_and_index():
    corpora = make_clips(20, range(12), 3), make_clips(20, range(20, 26), 2)
    first = draw_subsets(*corpora, 1, 2)
    assert first == draw_subsets(*corpora, 1, 2)
    assert all(first != draw_subsets(*corpora, *key) for key in ((1, 3), (2, 2)))


def test_draw_subsets_adds_speakers_as_needed_and_keeps_a_small_corpus_whole():
    train, test = draw_subsets(make_clips(3, range(200), 1), make_clips(3, range(2), 2), 0, 0)
    assert (len(train), len(test)) == (333, 12)


def test_compare_command_writes_json_csv_and_a_plot(speech_corpus, tmp_path):
    table, plot = tmp_path / "table.csv", tmp_path / "plot.svg"
    corpora = [str(speech_corpus.train), str(speech_corpus.test)]
    options = ["--no-tuned", "--json", "--csv", str(table), "--plot", str(plot)]
    result = json.loads(CliRunner().invoke(app, ["compare", *corpora, *options]).stdout)
    rows = {row["method"]: row for row in result["methods"]}
    sizes = [rows[name]["bytes"] for name in ("All samples", "Editing alone", "Editing + CNN")]
    assert sizes[0] >= sizes[1] > sizes[2]
    assert rows["All samples"]["accuracy"] > 0.7
    same_size = rows["Editing + CNN"]["templates_per_word"]
    assert rows["Minimax clustering"]["templates_per_word"] == same_size
    written = csv.DictReader(table.read_text().splitlines())
    assert {r["method"]: float(r["accuracy"]) for r in written if r["part"] == "table"} == {
        name: row["accuracy"] for name, row in rows.items()
    }
    assert "Templates a word" in plot.read_text()


def test_compare_command_reports_a_status_for_each_published_ranking(speech_corpus, tmp_path):
    corpora = [str(speech_corpus.train), str(speech_corpus.test)]
    options = ["--no-tuned", "--draws", "2", "--plot", str(tmp_path / "plot.png")]
    text = CliRunner().invoke(app, ["compare", *corpora, *options]).stdout
    assert "91% with 6" in text
    assert sum(text.count(status) for status in ("holds", "reversed", "undecided")) == 3


def test_rows_match_the_size_and_accuracy_of_models(speech_corpus, tuned_training, monkeypatch):
    corpus = read_corpus(speech_corpus.train)
    features = [extract_itakura_utterance(samples) for samples in read_clips(corpus.clips)]
    labels = [corpus.words.index(clip.word) for clip in corpus.clips]
    models = {
        "All samples": build_itakura_model(corpus.words, features, labels),
        "Tuned templates": tuned_training.model,
    }
    calls = []
    # Fine-tuning is slow, so the mock returns the model of the `tuned_training` fixture.
    monkeypatch.setattr(pipeline, "train", lambda c, **_: calls.append(c) or tuned_training)
    rows = {row.method: row for row in compare(speech_corpus.train, speech_corpus.test).methods}
    assert [used.clips for used in calls] == [corpus.clips]
    for method, model in models.items():
        assert rows[method].bytes == model.data_bytes
        assert rows[method].accuracy == evaluate(model, speech_corpus.test, forced=True).accuracy


def test_compare_rejects_a_test_keyword_missing_from_training(speech_corpus, tmp_path):
    shutil.copytree(next(speech_corpus.test.iterdir()), tmp_path / "unknown")
    with pytest.raises(SaysoError, match='"unknown" is not in the training corpus'):
        compare(speech_corpus.train, tmp_path)


def test_compare_command_rejects_an_unknown_plot_format_before_reading_corpora():
    run = CliRunner().invoke(app, ["compare", "nowhere", "nowhere", "--plot", "plot.wav"])
    assert isinstance(run.exception, UsageError)


@pytest.mark.parametrize(("option", "name"), [("--csv", "budget.csv"), ("--plot", "photo.png")])
def test_compare_command_does_not_replace_an_unrelated_file(tmp_path, option, name):
    path = tmp_path / name
    path.write_text("unrelated")
    run = CliRunner().invoke(app, ["compare", "missing", "missing", option, str(path)])
    assert "--force" in str(run.exception)
    assert path.read_text() == "unrelated"
