"""The whole pre-training command, on a few synthetic utterances."""

import re

from sayso.model.file import load_model
from sayso.training.encoder.pretrained import SHAPES, load_pretrained, read_weights
from sayso.training.pretraining.__main__ import pretrain


def test_pretrain_writes_every_size_and_resumes(speech_corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sayso.training.pretraining.alignment._STEPS_PER_ROUND", 30)
    monkeypatch.setattr("sayso.training.pretraining.synthetic._SENTENCES", 20)
    directory = tmp_path / "cv-corpus-0" / "en"
    directory.mkdir(parents=True)
    rows = [f"{path}\t{path.parent.name}" for path in speech_corpus.train.glob("*/*")]
    (directory / "validated.tsv").write_text("\n".join(["path\tsentence", *rows]))
    arguments = tmp_path, tmp_path / "work", None, None, 300, 2, 0.1
    pretrain(*arguments, output=tmp_path)
    output = capsys.readouterr().out
    assert float(re.search(r"large: .*frame_loss ([\d.]+)", output)[1]) < 5.5
    for size, shape in SHAPES.items():
        assert read_weights(tmp_path / f"{size}.npz").keys() == load_pretrained(size).keys()
        assert len(load_model(tmp_path / f"{size}.sayso").layers) == shape.blocks + 2
    pretrain(*arguments, output=tmp_path)
    assert "step" not in capsys.readouterr().out
