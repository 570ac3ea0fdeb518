"""URLs that scripts and headers spell out."""

import pytest

from crawler.content import html
from crawler.content.headers import header_links, refresh_of
from crawler.content.scripts import rewrite_imports

ARTICLE = "<p>" + "Something to read. " * 40


def links(markup):
    return html.survey(html.parse_html(markup.encode(), "utf-8"), requisites=False).links


def rewritten(markup):
    document = html.parse_html(markup.encode(), "utf-8", for_rewriting=True)
    html.rewrite(document, lambda reference: "new.html" if reference == "/x" else None)
    return document.to_source()


@pytest.mark.parametrize(
    "code",
    [
        'location = "/x"',
        "<!--\ntop.location.href='/x';\n//-->",
        'var n = {a: 1}; window.top.location.replace( "\\/x" )',
        "document.location.assign(`/x`)",
        'location.replace("/x" + location.search + window.location.hash);',
        'function count() { if (a) { b() } }\nself.location = "/x"',
        'setTimeout(function () { location.href = "/x" }, 3000)',
        'window.setTimeout(() => location.href = "/x", 3000)',
        'window.onload = function() { location = "/x" }',
        'addEventListener("DOMContentLoaded", (event) => { location = "/x" })',
        '(function(){location="/x"})()',
    ],
)
def test_a_redirect_on_loading_is_found_and_rewritten(code):
    markup = f"<script>{code}</script>{ARTICLE}"
    assert (links(markup), links(rewritten(markup))) == (["/x"], ["new.html"])


def test_a_redirect_in_the_body_tag_is_found_and_rewritten():
    markup = "<body onload=\"location.href='/x'\">"
    assert (links(markup), links(rewritten(markup))) == (["/x"], ["new.html"])


@pytest.mark.parametrize(
    "code",
    [
        'function remove() { location.href = "/x" }',
        'button.onclick = () => location.href = "/x"',
        '$(function () { $("a").click(function () { if (sure) { location = "/x" } }) })',
        'const actions = { leave() { setTimeout(() => { location = "/x" }) } }',
        'var location = "/x"; shop.location = "/x"; location.hash = "/x"; location.href == "/x"',
        'location = "/x" + id; location = `/x${id}`',
        '// location = "/x"\nlog(\'location = "/x"\')',
    ],
)
def test_other_uses_of_location_are_left_alone(code):
    assert links(f"<script>{code}</script>") == []
    assert code in rewritten(f"<script>{code}</script>")


def test_a_condition_counts_only_on_a_page_with_nothing_else():
    script = "<script>if (navigator.language.startsWith('de')) { location = '/de/' } else location = '/en/'</script>"
    assert (links(script), links(script + ARTICLE)) == (["/de/", "/en/"], [])


def test_a_template_is_no_script():
    assert links('<script type="text/template">location = "/x"</script>') == []


@pytest.mark.parametrize(
    "code",
    [
        "import({})",
        "const open = async () => (await import( /* chunk: 'a' */ {} )).default",
        'import({}, {{with: {{type: "json"}}}})',
        """text.replace(/["`]/g, "").split(/'/);half=a/2;import({});b/2""",
    ],
)
@pytest.mark.parametrize("literal", ['"/x.js"', "'../x.js'", "`./x.js`"])
def test_a_literal_import_call_is_rewritten(code, literal):
    assert rewrite_imports(code.format(literal), lambda _: "y.js") == code.format('"./y.js"')


def test_a_computed_import_is_left_alone():
    code = """import("./a/" + name); import(`./${name}.js`); import("react"); db.import("./b"); Array.from("./c")
        /** @type {import("./types").A} */"""
    assert rewrite_imports(code, lambda _: "y.js") == code


@pytest.mark.parametrize("piece", ["import(/*", "import( ", "=/[", "(/", '`${"', "import('./"])
def test_an_endless_token_is_passed_once(piece):
    code = "import(a);" + piece * 200_000
    assert rewrite_imports(code, lambda _: None) == code


def test_headers_name_a_target_and_translations():
    link = '</a.css>; rel=preload, </de/?a,b>; title="a, b"; rel="alternate"; hreflang=de\n</feed>; rel=alternate'
    assert header_links({"refresh": "5;URL='/next'", "link": link}) == ["/next", "/de/?a,b"]
    assert header_links({"refresh": "30"}) == []


@pytest.mark.parametrize(
    ("header", "content"),
    [("2, URL='b#c'", "2; url=https://example.org/a/b#c"), ("2", ""), ("0; url=javascript:go()", "")],
)
def test_the_refresh_header_can_become_a_meta_element(header, content):
    assert refresh_of({"refresh": header}, "https://example.org/a/") == content


@pytest.mark.parametrize(
    "code",
    [
        """setTimeout("location.href='/x'", 1000)""",
        'function go() { location = "/x" } setTimeout(go, 100)',
        'try { location.replace("/x") } catch (e) {}',
        '!function () { location.href = "/x" }()',
    ],
)
def test_a_page_that_does_nothing_else_may_set_its_location_in_any_way(code):
    assert links(f"<script>{code}</script>") == ["/x"]


def test_a_redirect_within_a_string_keeps_that_string_whole():
    document = html.parse_html(b"""<script>setTimeout("location='/x'", 9)</script>""", None, for_rewriting=True)
    html.rewrite(document, lambda _: "it's.html")
    assert document.select("script")[0].text == """setTimeout("location='it%27s.html'", 9)"""
