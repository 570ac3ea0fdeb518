"""The guard against a bad pass: a night on which most pages failed, or all became the same page.

Nothing is undone. Each URL remembers its capture from before the pass, and whoever asks for the
current one gets that while the pass is in doubt. So the guard holds after a kill at any moment.
"""

from crawler.model import Role, State
from crawler.store.urls import listed

_FAILED = listed([State.FAILED, State.MISSING, State.REFUSED, State.TOO_LARGE])
_LEAST = 3  # fewer bad pages than this condemn only a whole, finished pass

# Redirects to a login page differ in their query, and the page itself in a hidden token.
_WHAT_IT_BECAME = """CASE
    WHEN fresh.location IS NOT NULL THEN substr(fresh.location, 1, strpos(fresh.location || '?', '?') - 1)
    WHEN fresh.title <> COALESCE(old.title, '') THEN fresh.title
    WHEN fresh.digest <> old.digest THEN fresh.digest END"""

# Defines the table `doubted`: the origins whose results in the current pass are not believed.
# `whole_pass` is 1 where the pass as a whole is bad.
DOUBTS = f"""
    this_pass AS (SELECT * FROM passes ORDER BY number DESC LIMIT 1),
    fates AS (
        SELECT urls.origin, urls.state IN {_FAILED} OR urls.state = 'queued' AS failed,
            CASE WHEN urls.capture <> urls.previous THEN {_WHAT_IT_BECAME} END AS became
        FROM this_pass CROSS JOIN urls
        JOIN captures AS old ON old.id = urls.previous
        JOIN captures AS fresh ON fresh.id = urls.capture
        WHERE this_pass.number > 1 AND NOT this_pass.accepted
            AND urls.role & {Role.PAGE} <> 0 AND old.location IS NULL
            AND COALESCE(urls.gone, this_pass.number) = this_pass.number
            AND (urls.state <> 'queued' OR this_pass.finished_at IS NOT NULL)),
    by_origin AS (
        SELECT origin, count(*) AS pages, sum(CASE WHEN failed THEN 1 ELSE 0 END) AS failed,
            sum(CASE WHEN NOT failed AND became IN (
                SELECT became FROM fates WHERE became IS NOT NULL GROUP BY became HAVING count(*) > 1
            ) THEN 1 ELSE 0 END) AS alike
        FROM fates GROUP BY origin),
    bad_pass AS (
        SELECT 1 FROM (SELECT sum(pages) AS pages, sum(failed + alike) AS bad FROM by_origin) AS total, this_pass
        WHERE 2 * bad > pages AND (bad >= {_LEAST} OR finished_at IS NOT NULL)),
    doubted AS (
        SELECT origin, 1 AS whole_pass FROM bad_pass CROSS JOIN origins
        UNION ALL SELECT origin, 0 FROM by_origin
        WHERE 2 * (failed + alike) > pages AND failed + alike >= {_LEAST} AND NOT EXISTS (SELECT 1 FROM bad_pass))"""

_IN_DOUBT = "urls.origin IN (SELECT origin FROM doubted)"

# Expressions over `urls`, for use under `WITH {DOUBTS}`.
CURRENT_CAPTURE = f"CASE WHEN {_IN_DOUBT} THEN urls.previous ELSE urls.capture END"
CURRENT_GONE = f"CASE WHEN {_IN_DOUBT} THEN NULLIF(urls.gone, (SELECT number FROM this_pass)) ELSE urls.gone END"
