"""Live detection, from the host's microphone or from a board that runs the listening app."""

from sayso.link.listening.live import listen, stream_board_audio

__all__ = ["listen", "stream_board_audio"]
