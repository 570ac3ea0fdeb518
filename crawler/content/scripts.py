"""References in JavaScript and web app manifests. Only a URL that is spelt out whole counts."""

import json
import re
from collections.abc import Callable
from urllib.parse import quote

from crawler.content.css import Replace

# Comments, strings and regular expressions are matched only so that what is inside them is passed over.
# One that is not closed runs to its end at once, so that no text is scanned twice.
_NOT_CODE = (
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?|\\."""
    r"""|(?:(?<=[(,=:\[!&|?>])|(?<=return))[ ]?/(?![/*])(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\]?)*+/?"""
)
_CALL, _URL_START = r"\(\s*+(?:/\*[^*]{0,200}+\*/\s*+)*+", r"(?:\.{0,2}/|https?://)"
_MODULE_TOKEN = re.compile(
    rf"(?<![\w$.])(?:from|import\s*+(?P<call>{_CALL})?)\s*+"
    rf"""(?P<literal>(?P<quote>["'`])(?P<url>{_URL_START}(?:(?!\$\{{)[^"'`\n\\])++)(?P=quote))"""
    rf"(?(call)(?=\s*+[,)]))|{_NOT_CODE}",
    re.DOTALL,
)
# Apart, since a pattern that starts with a fixed word is searched for far more quickly.
_ANY_IMPORT = re.compile(rf"""import\s*+(?:{_CALL})?["'`]{_URL_START}""")
_ANY_FROM = re.compile(rf"""from\s*+["']{_URL_START}""")

_WINDOW = r"(?:(?:window|top|self|parent|document|globalThis)\.){0,3}"
_FUNCTION = r"(?:function\s*+\w*+\s*+\(\w*+\)|\(\w*+\)\s*+=>)\s*+"
_SETS_LOCATION = r"location(?:(?:\.href)?\s*+=|\.(?:replace|assign)\s*+\()\s*+"
_ANY_REDIRECT = re.compile(rf"""{_SETS_LOCATION}["'`]""")
_REDIRECT_TOKEN = re.compile(
    rf"(?<![\w$.])(?:(?:var|let|const)\s++location|(?P<in_string>{_WINDOW}setTimeout\(\s*+[\"'])?{_WINDOW}{_SETS_LOCATION}"
    r"""(?P<literal>(?P<quote>["'`])(?P<url>(?:(?!\$\{|(?P=quote))[^\n\\]|\\/)++)(?P=quote))"""
    rf"(?=(?:\s*+\+\s*+{_WINDOW}location\.(?:search|hash))*+\s*+(?![+.\[])))"
    # These functions run without a click.
    r"""|(?:setTimeout\s*+\(|\bonload\s*+=|["'](?:load|DOMContentLoaded)["']\s*+,|\.ready\(|(?<![\w$)\]])\$?\()"""
    rf"\s*+{_FUNCTION}(?P<on_load>\{{)?"
    r"|(?P<condition>\b(?:if\s*+\([^{};]{0,300}\)|else)\s*+(?P<branch>\{)?|\bif\b|&&|\|\||\?)"
    rf"|=>[^{{}};\n\"'`]*+|(?P<open>\{{)|(?P<close>\}})|{_NOT_CODE}",
    re.DOTALL,
)
_RUNS_ITSELF = re.compile(r"\A\s*+(?:try\b|!function|jQuery\()|setTimeout\(\s*+\w++\s*+,|onload\s*+=\s*+\w")
_HANDLER = re.compile(r"click|submit|change|key(?:up|down|press)|touch|mouse", re.IGNORECASE)
_LONGEST_REDIRECT = 5000  # a longer script is a program
_MAPPED_MODULE = re.compile(r'(:\s*+)("(?:\.{0,2}/|https?:)[^"\n]*+(?<!/)")')  # one that ends in a slash is a prefix
_MANIFEST_SOURCE = re.compile(r'("src"\s*:\s*)("(?:[^"\\\n]|\\.)*+")')


def rewrite_imports(code: str, replace: Replace) -> str:
    """Rewrite each `import` and `import()` that names a URL. Bare names such as `react` are not URLs."""
    if not _ANY_IMPORT.search(code) and not _ANY_FROM.search(code):
        return code
    return _MODULE_TOKEN.sub(lambda token: _respelt(token, replace, _specifier), code)


def may_redirect(code: str) -> bool:
    return len(code) <= _LONGEST_REDIRECT and _ANY_REDIRECT.search(code) is not None


def rewrite_redirects(code: str, replace: Replace, *, conditional: bool) -> str:
    """Rewrite where the script sends the browser as the page loads, and not where its handlers would."""
    is_all_it_does = conditional and _RUNS_ITSELF.search(code) is not None and not _HANDLER.search(code)
    runs = [True]  # for each open brace, whether the code in it runs on loading

    def respell(token: re.Match[str]) -> str:
        if token["condition"] and not conditional:
            runs[-1] = False
        if token["open"] or token["on_load"] or token["branch"]:
            runs.append(runs[-1] and (is_all_it_does or not token["open"]))
        elif token["close"] and len(runs) > 1:
            runs.pop()
        spell = _single_quoted if (token["in_string"] or "").endswith('"') else _literal
        return _respelt(token, replace, spell) if runs[-1] else token[0]

    return _REDIRECT_TOKEN.sub(respell, code)


def rewrite_import_map(import_map: str, replace: Replace) -> str:
    """Rewrite the URLs that bare names stand for."""
    return _rewrite_json(_MAPPED_MODULE, import_map, replace, _specifier)


def rewrite_manifest(manifest: str, replace: Replace) -> str:
    """Rewrite the icons and screenshots of a web app manifest."""
    return _rewrite_json(_MANIFEST_SOURCE, manifest, replace, json.dumps)


def _respelt(token: re.Match[str], replace: Replace, spell: Callable[[str], str]) -> str:
    if not token["url"] or (new := replace(token["url"].replace("\\/", "/"))) is None:
        return token[0]
    return token[0][: token.start("literal") - token.start()] + spell(new)


def _literal(url: str) -> str:
    return json.dumps(url).replace("<", "%3C")  # which could end the script element


def _single_quoted(url: str) -> str:
    return f"'{quote(url, safe='%/:?#&=@+,;~')}'"


def _specifier(url: str) -> str:
    # Without a leading dot, a relative URL would read as a bare name.
    return _literal(url if re.match(r"\.{0,2}/|\w+:", url) else f"./{url}")


def _rewrite_json(place: re.Pattern[str], text: str, replace: Replace, spell: Callable[[str], str]) -> str:
    def respell(match: re.Match[str]) -> str:
        try:
            new = replace(json.loads(match[2]))
        except ValueError:
            new = None
        return match[0] if new is None else match[1] + spell(new)

    return place.sub(respell, text)
