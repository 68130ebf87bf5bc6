-- The best matches for a schema ($1, optional) and a name ($2). $3 is the search path.
SELECT oid, name
FROM (
    SELECT c.oid::bigint, format('%I.%I', n.nspname, c.relname) AS name,
           rank() OVER (ORDER BY c.relname::text <> $2, format('%I.%I', n.nspname, c.relname) <> $2, n.nspname::text <> $1,
                                 replace($2, '"', '') NOT IN (c.relname::text, n.nspname || '.' || c.relname),
                                 array_position($3::text[], n.nspname::text)) AS rank
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
      AND ($1::text IS NULL OR lower($1) IN (lower(n.nspname), lower(quote_ident(n.nspname))))
      AND (lower($2) IN (lower(c.relname), lower(quote_ident(c.relname)), lower(format('%I.%I', n.nspname, c.relname)))
           OR lower(replace($2, '"', '')) IN (lower(c.relname), lower(n.nspname || '.' || c.relname)))
) matches
WHERE rank = 1
ORDER BY name
LIMIT 20
