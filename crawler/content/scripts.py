"""References in JavaScript modules and web app manifests."""

import json
import re
from collections.abc import Callable

from crawler.content.css import Replace

# Comments and strings are matched only so that what is inside them is passed over.
_MODULE_TOKEN = re.compile(
    r"""(?<![\w$.])(?:import|from)\s*+(?P<quote>["'])(?P<url>(?:\.{0,2}/|https?://)[^"'\n\\]++)(?P=quote)"""
    r"""|//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?|\\.""",
    re.DOTALL,
)
_ANY_IMPORT = re.compile(r"""(?:import|from)\s*["'](?:\.{0,2}/|http)""")
_MAPPED_MODULE = re.compile(r'(:\s*+)("(?:\.{0,2}/|https?:)[^"\n]*+(?<!/)")')  # one that ends in a slash is a prefix
_MANIFEST_SOURCE = re.compile(r'("src"\s*:\s*)("(?:[^"\\\n]|\\.)*+")')


def rewrite_imports(code: str, replace: Replace) -> str:
    """Rewrite the static imports that name a URL. Bare names such as `react` are not URLs."""

    def respell(token: re.Match[str]) -> str:
        if not token["url"] or (new := replace(token["url"])) is None:
            return token[0]
        return token[0][: token.start("quote") - token.start()] + _specifier(new)

    return _MODULE_TOKEN.sub(respell, code) if _ANY_IMPORT.search(code) else code


def rewrite_import_map(import_map: str, replace: Replace) -> str:
    """Rewrite the URLs that bare names stand for."""
    return _rewrite_json(_MAPPED_MODULE, import_map, replace, _specifier)


def rewrite_manifest(manifest: str, replace: Replace) -> str:
    """Rewrite the icons and screenshots of a web app manifest."""
    return _rewrite_json(_MANIFEST_SOURCE, manifest, replace, json.dumps)


def _specifier(url: str) -> str:
    # Without a leading dot, a relative URL would read as a bare name.
    return json.dumps(url if re.match(r"\.{0,2}/|\w+:", url) else f"./{url}").replace("<", "%3C")


def _rewrite_json(place: re.Pattern[str], text: str, replace: Replace, spell: Callable[[str], str]) -> str:
    def respell(match: re.Match[str]) -> str:
        try:
            new = replace(json.loads(match[2]))
        except ValueError:
            new = None
        return match[0] if new is None else match[1] + spell(new)

    return place.sub(respell, text)
