"""A self-contained page that runs a model in a browser."""

from sayso.web.writing import write_page

__all__ = ["write_page"]
