-- Filters: schema, column, order. Sizes are read from the disk, so only for the page, or to order by them, also for the
-- next thousand by estimate.
WITH matches AS (
    SELECT count(*) OVER () AS total, c.oid, c.relname, c.relkind, c.reltuples, c.relpages, c.relrowsecurity, c.relnamespace,
           n.nspname, d.description, given."order" IS NOT DISTINCT FROM 'size' AS is_by_size,
           -- Among the names that contain the search terms, the shortest ranks first.
           row_number() OVER (ORDER BY CASE WHEN given."order" IS DISTINCT FROM 'size' THEN 0 WHEN c.relkind = 'p' THEN 1e18
                                            ELSE greatest(c.relpages + 0.0, pg_stat_get_live_tuples(c.oid) / 50.0)
                                                 + pg_stat_get_live_tuples(c.reltoastrelid) / 4.0 END DESC,
                                       NOT c.relname ILIKE ALL ($3::text[]),
                                       CASE WHEN cardinality($3::text[]) > 0 THEN length(c.relname) END, n.nspname, c.relname) AS place
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    -- A plain join is planned badly while the catalog's statistics are stale, as after a restore.
    LEFT JOIN LATERAL (
        SELECT description FROM pg_description WHERE objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid = 0 LIMIT 1) d ON true
    CROSS JOIN json_to_record($4::text::json) AS given (schema text, "column" text, "order" text)
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
      AND coalesce(lower(n.nspname) = lower(given.schema), n.nspname !~ '^pg_' AND n.nspname <> 'information_schema')
      AND concat(n.nspname, '.', c.relname, ' ', d.description) ILIKE ALL ($3::text[])
      AND (given."column" IS NULL OR EXISTS (
              SELECT FROM pg_attribute a
              WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
                AND strpos(lower(a.attname), lower(given."column")) > 0))
), measured AS (
    SELECT matches.*, CASE WHEN relkind IN ('r', 'm', 'p') THEN (
        WITH RECURSIVE parts AS (
            SELECT matches.oid UNION ALL SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = parts.oid WHERE relkind = 'p'
        )
        -- Reading the size of a locked table would block, so its size is estimated.
        SELECT sum(CASE WHEN oid = ANY (locked.tables) THEN (SELECT relpages * 8192::bigint FROM pg_class p WHERE p.oid = parts.oid)
                        ELSE pg_total_relation_size(oid) END)
        FROM parts) END AS bytes
    FROM matches, (SELECT array_agg(relation) AS tables FROM pg_locks WHERE mode = 'AccessExclusiveLock') locked
    WHERE CASE WHEN is_by_size THEN place <= $2::bigint + $1::bigint + 1000 ELSE place - $2 BETWEEN 1 AND $1 END
)
SELECT total, json_strip_nulls(json_build_object(
           'name', format('%I.%I', nspname, relname),
           'kind', CASE relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned table' WHEN 'v' THEN 'view'
                                WHEN 'm' THEN 'materialized view' ELSE 'foreign table' END,
           'estimatedRows', CASE WHEN reltuples > 0 OR relpages > 0 AND reltuples = 0 THEN reltuples::bigint END,
           'bytes', bytes,
           'rowSecurity', nullif(relrowsecurity, false),
           'readable', nullif(has_any_column_privilege(oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'), true),
           'comment', left(description, 200)))::text AS item
FROM measured
ORDER BY CASE WHEN is_by_size THEN bytes END DESC NULLS LAST, place
LIMIT $1 OFFSET CASE WHEN $4::text::json ->> 'order' = 'size' THEN $2 ELSE 0 END
