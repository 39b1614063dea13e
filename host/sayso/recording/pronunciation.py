"""The pronunciation of typed keywords: from espeak-ng, from a respelling, or given as IPA."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from sayso.base.errors import SaysoError, UsageError
from sayso.base.keywords import normalize_keyword, to_match_key
from sayso.recording.espeak import get_base_language, transcribe_texts

# Each key is the first word of the Unicode names of a script's letters. The value lists the
# languages in which espeak-ng reads that script. It reads the Latin script in every language.
_LANGUAGES_BY_SCRIPT = {
    "ARABIC": "ar fa sd ug ur",
    "ARMENIAN": "hy hyw",
    "BENGALI": "as bn bpy",
    "CHEROKEE": "chr",
    "CJK": "cmn yue",
    "CYRILLIC": "ba be bg bs cv kk ky mk nog ru sr tt uk uz",
    "DEVANAGARI": "hi kok mr ne",
    "ETHIOPIC": "am ti",
    "GEORGIAN": "ka",
    "GREEK": "el grc",
    "GUJARATI": "gu",
    "GURMUKHI": "pa",
    "HANGUL": "ko",
    "HIRAGANA": "ja",
    "KANNADA": "kn",
    "KATAKANA": "ja",
    "MALAYALAM": "ml",
    "ORIYA": "or",
    "SINHALA": "si",
    "TAMIL": "ta",
    "TELUGU": "te",
}
# espeak-ng says "Chinese letter" for a character that is missing from its dictionary.
_UNKNOWN_HAN_IPA = "tʃˈaɪniːz"
_IPA_SEGMENT = re.compile("[a-zæçðøħŋœǀ-ǃɐ-ʯβθχᵻᵿⱱ]")
_IPA_MODIFIER = re.compile("[ʰ-\u036fᴬ-ᵪᶛ-ᶿⁿ0-9 .:'|‖‿-]")


@dataclass(frozen=True)
class Pronunciation:
    """A normalised keyword and its IPA, with single spaces between words."""

    keyword: str
    ipa: str


def pronounce_keywords(entries: Sequence[str], language: str) -> list[Pronunciation]:
    """Return the pronunciation of each `KEYWORD`, `KEYWORD=respelling` or `KEYWORD=/IPA/`.

    Raise UsageError if an entry has no valid pronunciation or duplicates another entry.
    """
    pairs = [_parse_entry(entry) for entry in entries]
    texts = [(keyword, source) for keyword, source in pairs if not source.startswith("/")]
    transcriptions = iter(transcribe_keywords(texts, language))
    by_keyword: dict[str, Pronunciation] = {}
    by_ipa: dict[str, Pronunciation] = {}
    for keyword, source in pairs:
        ipa = validate_ipa(keyword, source) if source.startswith("/") else next(transcriptions)
        item = Pronunciation(keyword, ipa)
        if by_keyword.setdefault(to_match_key(keyword), item) is not item:
            raise UsageError(f'"{keyword}" is given twice; give it once, or as "{keyword}=/IPA/"')
        if (other := by_ipa.setdefault(re.sub("[ˈˌ .]", "", ipa), item)) is not item:
            raise _create_error(keyword, f'it has the same IPA as "{other.keyword}", /{ipa}/')
    return list(by_keyword.values())


def transcribe_keywords(pairs: Sequence[tuple[str, str]], language: str) -> list[str]:
    """Return the IPA of each (keyword, text). Raise UsageError if espeak-ng cannot read a text."""
    texts = [to_spoken_text(text) for _, text in pairs]
    transcriptions = transcribe_for_encoder(texts, language)
    base_language = get_base_language(language)
    for (keyword, _), text, ipa in zip(pairs, texts, transcriptions, strict=True):
        for character in text:
            if not _is_readable(character, base_language):
                cause = f'espeak-ng cannot read "{character}" in the language "{language}"'
                raise _create_error(keyword, cause)
        if base_language in _LANGUAGES_BY_SCRIPT["CJK"].split() and _UNKNOWN_HAN_IPA in ipa:
            raise _create_error(keyword, "espeak-ng's dictionary lacks one of its characters")
        if not any(map(str.isalnum, text)) or not _IPA_SEGMENT.search(ipa):
            raise _create_error(keyword, "it is silent, with no pronounceable letter or digit")
    return transcriptions


def transcribe_for_encoder(texts: Sequence[str], language: str) -> list[str]:
    """Return the IPA of each text. "en" is American, as all English was in pre-training."""
    return transcribe_texts(texts, "en-us" if language.lower() == "en" else language)


def to_spoken_text(keyword: str) -> str:
    """Return `keyword` with spaces for underscores, and in NFKC, which expands ligatures."""
    return unicodedata.normalize("NFKC", keyword).replace("_", " ")


def _parse_entry(entry: str) -> tuple[str, str]:
    """Return the keyword, and the text or /IPA/ that gives its pronunciation."""
    name, separator, source = entry.partition("=")
    try:
        keyword = normalize_keyword(name)
    except SaysoError as error:
        raise UsageError(str(error)) from error
    if not separator:
        return keyword, keyword.replace("/", " ")
    source = " ".join(source.split())
    if not source.isprintable():
        raise _create_error(keyword, 'the text after "=" has invisible or invalid characters')
    return keyword, source


def validate_ipa(keyword: str, source: str) -> str:
    """Return the IPA between the slashes of `source`."""
    if not source.endswith("/"):
        raise _create_error(keyword, "its IPA has no closing slash")
    ipa = source[1:-1].strip()
    for character in ipa:
        decomposed = unicodedata.normalize("NFD", character)
        if _IPA_MODIFIER.sub("", _IPA_SEGMENT.sub("", decomposed)):
            raise _create_error(keyword, f'"{character}" is not an IPA symbol')
    if not _IPA_SEGMENT.search(re.sub("[ʔʡ]", "", unicodedata.normalize("NFD", ipa))):
        raise _create_error(keyword, "its IPA has no pronounceable letter")
    return ipa


def _is_readable(character: str, base_language: str) -> bool:
    category = unicodedata.category(character)
    if category == "So":  # espeak-ng says the name of an emoji.
        return False
    if category not in ("Lu", "Ll", "Lt", "Lo"):
        return True
    script = unicodedata.name(character, "").partition(" ")[0]
    return script == "LATIN" or base_language in _LANGUAGES_BY_SCRIPT.get(script, "").split()


def _create_error(keyword: str, cause: str) -> UsageError:
    return UsageError(
        f'cannot pronounce "{keyword}": {cause}; give `sayso train --words` its pronunciation '
        f'as "{keyword}=/IPA/" or "{keyword}=respelling"'
    )
