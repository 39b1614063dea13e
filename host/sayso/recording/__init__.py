"""Corpus creation: synthesising, recording, splitting and checking utterances."""

from sayso.recording.checking import Check, Finding, check
from sayso.recording.prompting import record
from sayso.recording.splitting import Split, split
from sayso.recording.synthesis import Synthesis, synthesize

__all__ = ["Check", "Finding", "Split", "Synthesis", "check", "record", "split", "synthesize"]
