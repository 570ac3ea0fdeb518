"""References in JavaScript modules and web app manifests."""

import json
import re

from crawler.discover.css import Replace

# Comments and strings are matched only so that what is inside them is passed over.
_MODULE_TOKEN = re.compile(
    r"""(?<![\w$.])(?:import|from)\s*+(?P<quote>["'])(?P<url>(?:\.{0,2}/|https?://)[^"'\n\\]++)(?P=quote)"""
    r"""|//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?|\\.""",
    re.DOTALL,
)
_ANY_IMPORT = re.compile(r"""(?:import|from)\s*["'](?:\.{0,2}/|http)""")
_MANIFEST_SOURCE = re.compile(r'("src"\s*:\s*)("(?:[^"\\\n]|\\.)*+")')


def rewrite_imports(code: str, replace: Replace) -> str:
    """Rewrite the static imports that name a URL. Bare names such as `react` are not URLs."""

    def respell(token: re.Match[str]) -> str:
        if not token["url"] or (new := replace(token["url"])) is None:
            return token[0]
        # Without a leading dot, a relative URL would read as a bare name.
        new = new if re.match(r"\.{0,2}/|https?:", new) else f"./{new}"
        return token[0][: token.start("quote") - token.start()] + json.dumps(new).replace("<", "%3C")

    return _MODULE_TOKEN.sub(respell, code) if _ANY_IMPORT.search(code) else code


def rewrite_manifest(manifest: str, replace: Replace) -> str:
    """Rewrite the icons and screenshots of a web app manifest."""

    def respell(match: re.Match[str]) -> str:
        try:
            new = replace(json.loads(match[2]))
        except ValueError:
            new = None
        return match[0] if new is None else match[1] + json.dumps(new)

    return _MANIFEST_SOURCE.sub(respell, manifest)
