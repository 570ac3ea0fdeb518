"""References in SVG files. They are XML, which an HTML parser would not write back as it was."""

import re
from xml.sax.saxutils import escape, quoteattr, unescape

from crawler.discover.css import Replace, rewrite_css

_ENTITIES = {"&quot;": '"', "&apos;": "'"}
_PLACE = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|(?P<open><style\b[^<>]*+(?<!/)>)(?P<css>(?:[^<]++|<!\[CDATA\[.*?(?:\]\]>|\Z))*+)"
    r"|(?P<tag><(?!a[\s>])[?\w][^<>]*+>)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(\s(?P<name>[\w:-]++)\s*+=\s*+)(?P<value>"[^"]*+"|'[^']*+')""")


def rewrite_svg(svg: str, replace: Replace) -> str:
    """Rewrite what the picture needs to display. Its links to other pages stay as they are."""

    def attribute(match: re.Match[str]) -> str:
        value = unescape(match["value"][1:-1], _ENTITIES)
        if match["name"] in ("href", "xlink:href"):
            new = replace(value)
        else:
            new = rewrite_css(value, replace) if "url(" in value else None
        return match[0] if new in (None, value) else match[1] + quoteattr(new or "")

    def place(match: re.Match[str]) -> str:
        if match["tag"]:
            return _ATTRIBUTE.sub(attribute, match[0]) if "href" in match[0] or "url(" in match[0] else match[0]
        if not match["css"]:
            return match[0]
        if "<![CDATA[" in match["css"]:
            return match["open"] + rewrite_css(match["css"], replace)
        return match["open"] + escape(rewrite_css(unescape(match["css"], _ENTITIES), replace))

    return _PLACE.sub(place, svg)
