import pytest

from sayso.base.errors import UsageError
from sayso.recording.espeak import transcribe_texts
from sayso.recording.pronunciation import pronounce_keywords
from sayso.training.encoder.phones import parse_ipa


def test_transcribe_texts_returns_one_result_per_text_and_ignores_a_system_espeak(
    tmp_path, monkeypatch
):
    (tmp_path / "espeak-ng").write_text("#!/bin/sh\nexit 3")
    (tmp_path / "espeak-ng").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert transcribe_texts(["Stop,\ngo.", "", "go"], "en-us") == ["stˈɑːp ɡˈoʊ", "", "ɡˈoʊ"]
    assert "(" not in transcribe_texts(["привет hello"], "ru")[0]


@pytest.mark.parametrize(
    ("language", "entry", "keyword", "ipa"),
    [
        ("en", " stop_go ", "stop_go", "stˈɑːp ɡˈoʊ"),
        ("en", "7", "7", "sˈɛvən"),
        ("en", "😀=go", "😀", "ɡˈoʊ"),
        ("th", "ไฟ = /fäj˧/", "ไฟ", "fäj˧"),
        ("ja", "電気=でんき", "電気", "dˈe̞ŋki"),
        ("zh", "打开空调", "打开空调", "tˈɑ2 kʰˈai5 kʰoŋ5tʰjˈɑu3"),
    ],
)
def test_entry_gives_the_keyword_and_its_ipa(language, entry, keyword, ipa):
    (result,) = pronounce_keywords([entry], language)
    assert (result.keyword, result.ipa) == (keyword, ipa)


@pytest.mark.parametrize(
    ("language", "entries", "cause"),
    [
        ("ja", ["電気"], "cannot read"),
        ("th", ["เปิดไฟ"], "cannot read"),
        ("en", ["打开空调"], "cannot read"),
        ("en", ["привет"], "cannot read"),
        ("en", ["go 😀"], "cannot read"),
        ("en", ["?!"], "silent"),
        ("en", ["go", "Go"], "twice"),
        ("en", ["two", "too"], "same IPA"),
        ("en", ["go=/GO/"], "not an IPA symbol"),
        ("en", ["go=/ˈʔ/"], "no pronounceable"),
        ("en", ["go=/go"], "closing slash"),
    ],
)
def test_invalid_entry_error_names_the_keyword_cause_and_remedy(language, entries, cause):
    keyword = entries[-1].partition("=")[0]
    with pytest.raises(UsageError, match=f"{cause}.*=/IPA/") as error:
        pronounce_keywords(entries, language)
    assert f'"{keyword}"' in str(error.value)


@pytest.mark.parametrize(
    ("ipa", "expected"), [("ħäʕõɱ", "haʁom"), ("ʧiʤiʦ", "tʃidʒits"), ("ˈʔaːç˥", "aɕ")]
)
def test_parse_ipa_maps_other_letters_to_the_nearest_phone(ipa, expected):
    assert parse_ipa(ipa) == parse_ipa(expected)
