"""How results show themselves in a notebook."""

import pkgutil


class Displayable:
    """The pictures are drawn by a later layer, so that is found by name, and only when a notebook asks."""

    def _repr_html_(self) -> str:
        return pkgutil.resolve_name("neatgym.output.notebook:html_of")(self)
