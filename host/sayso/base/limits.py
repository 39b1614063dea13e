"""The documented limits. Input that exceeds one is rejected before the work starts."""

MIN_SAMPLE_RATE = 8_000
MAX_SAMPLE_RATE = 384_000
MAX_CHANNELS = 16
MAX_UTTERANCE_SECONDS = 60

MAX_KEYWORDS = 100
MAX_KEYWORD_BYTES = 120
MAX_CLIPS = 200_000
# Utterances are held in memory, at 58 MB an hour.
MAX_CORPUS_HOURS = 50

MAX_TABLE_BYTES = 200_000_000
# `sayso classify` holds matrices of rows by rows.
MAX_FEATURE_ROWS = 20_000

MAX_TEMPLATES = 65_535
MAX_MODEL_BYTES = 128 << 20

# Background audio beyond this duration is sampled, not rejected.
MAX_BACKGROUND_HOURS = 3
# The paper's method compares all pairs of utterances, so a larger corpus is sampled.
MAX_ITAKURA_UTTERANCES = 8_000
