"""Fixed-length features: LPC cepstra and level at evenly spaced times within the keyword."""

import numpy as np

from sayso.audio import Samples
from sayso.base.progress import map_on_all_cores
from sayso.corpus import Corpus, read_clips
from sayso.corpus.endpointing import find_keyword
from sayso.engine import HOP_SAMPLES, compute_lpc_frames
from sayso.studies.classifiers.examples import Examples, Floats

TIME_POINTS = 12
CEPSTRA = 12
_SPECTRUM_POINTS = 128
# This divisor puts the level on about the scale of one cepstral coefficient.
_DB_PER_UNIT = 20


def extract_corpus_examples(corpus: Corpus) -> Examples:
    features = map_on_all_cores(extract_features, read_clips(corpus.clips), "Extracting features")
    speakers = tuple(clip.speaker or "" for clip in corpus.clips) if corpus.speakers_known else None
    keywords = tuple(clip.word for clip in corpus.clips)
    return Examples(np.array(features), keywords, speakers=speakers, notes=corpus.notes)


def extract_features(samples: Samples) -> Floats:
    """Return the features of the keyword in `samples`, or of all of them if none is found."""
    frames = compute_lpc_frames(samples)
    keyword = find_keyword(samples)
    start, end = (keyword.start, keyword.end) if keyword else (0, max(len(samples), HOP_SAMPLES))
    span = slice(start // HOP_SAMPLES, end // HOP_SAMPLES)
    log_spectra = -2 * np.log(np.abs(np.fft.rfft(frames.predictors[span], _SPECTRUM_POINTS)))
    cepstra = np.fft.irfft(log_spectra)[:, 1 : CEPSTRA + 1]
    levels = frames.levels_db[span]
    tracks = [*cepstra.T, (levels - levels.max()) / _DB_PER_UNIT]
    times = np.linspace(0, len(levels) - 1, TIME_POINTS)
    return np.concatenate([np.interp(times, np.arange(len(track)), track) for track in tracks])
