"""The Jinja environment."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from sayso_codegen.c_text import to_c_array, to_c_comment, to_c_string

_ENVIRONMENT = Environment(
    loader=PackageLoader("sayso_codegen"),
    undefined=StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(c_array=to_c_array, c_comment=to_c_comment, c_string=to_c_string)


def render_template(template_name: str, **context: object) -> str:
    """Render `templates/<template_name>` with `context`. The output is deterministic."""
    return _ENVIRONMENT.get_template(template_name).render(context)
