"""The guard against a bad pass: a night on which most pages failed, or all became the same page.

Nothing is undone. Each URL remembers its capture from before the pass, and the catalog
answers with that while the pass is in doubt. So the guard holds after a kill at any moment.
"""

from crawler.model import Role, State
from crawler.store.protocol import Query, Reader, Store
from crawler.store.urls import listed

_FAILED = listed([State.FAILED, State.MISSING, State.REFUSED, State.TOO_LARGE])
_LEAST = 3  # fewer bad pages than this condemn only a whole, finished pass

# Redirects to a login page differ in their query.
_BODY = "COALESCE(substr(fresh.location, 1, strpos(fresh.location || '?', '?') - 1), fresh.digest)"

# A login page often differs in a hidden token, so a title that pages now share also makes them alike: if it has
# replaced titles that differed, or if their sizes have become much the same. A renamed site does neither.
_SAME_TITLE = """SELECT title, is_retitled FROM changed WHERE title <> '' GROUP BY title, is_retitled
    HAVING count(DISTINCT old_body) > 1 AND (count(DISTINCT old_title) > 1
        OR 8 * (max(size) - min(size)) < max(old_size) - min(old_size) + is_retitled)"""

# An origin that serves only requisites is in doubt when most of its files have turned into pages.
_WALLED_FILES = f"""SELECT urls.origin FROM this_pass CROSS JOIN urls
    JOIN captures AS old ON old.id = urls.previous JOIN captures AS fresh ON fresh.id = urls.capture
    WHERE this_pass.number > 1 AND NOT this_pass.accepted AND urls.role & {Role.PAGE} = 0 AND urls.state <> 'queued'
        AND old.location IS NULL AND old.media_type <> 'text/html'
    GROUP BY urls.origin
    HAVING 2 * sum(CASE WHEN fresh.location IS NULL AND fresh.media_type = 'text/html' THEN 1 ELSE 0 END) > count(*)"""

# The origins whose results in the current pass are not believed.
# `whole_pass` is 1 where the pass as a whole is bad. Failures that the user has accepted once do not count again.
_DOUBTED = f"""WITH
    this_pass AS (SELECT * FROM passes ORDER BY number DESC LIMIT 1),
    excused AS (
        SELECT url_id FROM passes CROSS JOIN captures JOIN urls ON urls.id = captures.url_id
        WHERE passes.accepted AND captures.pass_number = passes.number AND captures.status >= 400
            AND captures.id > urls.previous),
    fates AS (
        SELECT urls.id, urls.origin, urls.state IN {_FAILED} OR urls.state = 'queued' AS failed,
            urls.capture, urls.previous
        FROM this_pass CROSS JOIN urls JOIN captures AS old ON old.id = urls.previous
        WHERE this_pass.number > 1 AND NOT this_pass.accepted
            AND urls.role & {Role.PAGE} <> 0 AND old.location IS NULL
            AND COALESCE(urls.gone, this_pass.number) = this_pass.number
            AND (urls.state <> 'queued' OR this_pass.finished_at IS NOT NULL)
            AND NOT (urls.state IN {_FAILED} AND urls.id IN (SELECT url_id FROM excused))),
    changed AS (
        SELECT fates.id, {_BODY} AS body, COALESCE(fresh.title, '') AS title, fresh.size,
            old.digest AS old_body, COALESCE(old.title, '') AS old_title, old.size AS old_size,
            CASE WHEN fresh.title <> COALESCE(old.title, '') THEN 1 ELSE 0 END AS is_retitled
        FROM fates JOIN captures AS old ON old.id = fates.previous JOIN captures AS fresh ON fresh.id = fates.capture
        WHERE fates.capture <> fates.previous AND {_BODY} <> old.digest),
    alike AS (
        SELECT id FROM changed
        WHERE body IN (SELECT body FROM changed GROUP BY body HAVING count(DISTINCT old_body) > 1)
            OR (title, is_retitled) IN ({_SAME_TITLE})),
    by_origin AS (
        SELECT origin, count(*) AS pages, sum(CASE WHEN failed OR id IN (SELECT id FROM alike) THEN 1 ELSE 0 END) AS bad
        FROM fates GROUP BY origin),
    bad_pass AS (
        SELECT 1 FROM (SELECT sum(pages) AS pages, sum(bad) AS bad FROM by_origin) AS total, this_pass
        WHERE 2 * bad > pages AND (bad >= {_LEAST} OR finished_at IS NOT NULL)),
    doubted AS (
        SELECT origin, 1 AS whole_pass FROM bad_pass CROSS JOIN origins
        UNION ALL SELECT origin, 0 FROM by_origin
        WHERE 2 * bad > pages AND bad >= {_LEAST} AND NOT EXISTS (SELECT 1 FROM bad_pass)
        UNION ALL SELECT origin, 0 FROM ({_WALLED_FILES}) AS walled
        WHERE origin NOT IN (SELECT origin FROM by_origin) AND NOT EXISTS (SELECT 1 FROM bad_pass))
    SELECT * FROM doubted"""

# Spares the search where every run has ended, and the last noted that nothing is in doubt.
_IS_CLEARED = """SELECT 1 FROM meta WHERE key = 'in_doubt' AND value = 'false'
    AND NOT EXISTS (SELECT 1 FROM runs WHERE ended_at IS NULL)"""


def doubted_origins(reader: Reader) -> dict[str, bool]:
    return {} if any(reader.rows(_IS_CLEARED)) else dict(Query(tuple[str, bool], _DOUBTED)(reader))


async def find_doubted(store: Store) -> set[str]:
    return {origin for origin, _ in await store.fetch(tuple[str, int], _DOUBTED)}
