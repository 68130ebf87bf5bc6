-- Filters: schema, finding. An item is an index, or a foreign key that no index starts with.
WITH given AS (
    SELECT * FROM json_to_record($4::text::json) AS given (schema text, finding text)
), tables AS (
    SELECT c.oid, c.relkind, format('%I.%I', n.nspname, c.relname) AS name,
           -- Reading the index definitions of a locked table would block.
           c.oid IN (SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL) AS is_locked
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, given
    WHERE c.relkind IN ('r', 'p', 'm') AND coalesce(lower(n.nspname) = lower(given.schema), n.nspname !~ '^pg_' AND n.nspname <> 'information_schema')
), all_items AS (
    SELECT t.name AS table_name, t.is_locked, ic.relname AS name, i.indexrelid AS index, NULL::oid AS key,
           -- An index that enforces a constraint is needed even if it is never scanned.
           pg_stat_get_numscans(i.indexrelid) = 0 AND NOT i.indisunique AND NOT i.indisexclusion AND t.relkind <> 'p' AS is_unused,
           nullif(first_value(ic.relname) OVER (
               PARTITION BY i.indrelid, ic.relam, i.indkey::text, i.indclass::text, i.indcollation::text, i.indoption::text,
                            CASE WHEN t.is_locked THEN concat(i.indexprs, i.indpred)
                                 ELSE concat(pg_get_expr(i.indexprs, i.indrelid), '|', pg_get_expr(i.indpred, i.indrelid)) END
               ORDER BY i.indisvalid DESC, i.indisprimary DESC, i.indisunique DESC, i.indexrelid), ic.relname) AS duplicate_of,
           NOT i.indisvalid AS is_invalid
    FROM pg_index i JOIN tables t ON t.oid = i.indrelid JOIN pg_class ic ON ic.oid = i.indexrelid
    UNION ALL
    SELECT t.name, t.is_locked, k.conname, NULL, k.oid, false, NULL, false
    FROM pg_constraint k JOIN tables t ON t.oid = k.conrelid
    WHERE k.contype = 'f' AND NOT EXISTS (
        SELECT FROM pg_index i
        WHERE i.indrelid = k.conrelid AND i.indisvalid AND i.indpred IS NULL
          AND (i.indkey::int2[])[0:cardinality(k.conkey) - 1] @> k.conkey
        OFFSET 0)
)
SELECT total, json_strip_nulls(json_build_object(
           'table', table_name,
           CASE WHEN key IS NULL THEN 'index' ELSE 'foreignKey' END, name,
           'definition', CASE WHEN NOT is_locked THEN left(coalesce(pg_get_indexdef(index), pg_get_constraintdef(key, true)), 400) END,
           'bytes', CASE WHEN NOT is_locked THEN pg_relation_size(index) END,
           'locked', nullif(is_locked, false),
           'scans', pg_stat_get_numscans(index),
           'unused', nullif(is_unused, false),
           'duplicateOf', duplicate_of,
           'invalid', nullif(is_invalid, false),
           'missingIndex', nullif(key IS NOT NULL, false)))::text AS item
FROM (
    SELECT count(*) OVER () AS total, all_items.*
    FROM all_items, given
    WHERE concat_ws(' ', table_name, name) ILIKE ALL ($3::text[])
      AND CASE given.finding WHEN 'unused' THEN is_unused WHEN 'duplicate' THEN duplicate_of IS NOT NULL
                             WHEN 'missing' THEN key IS NOT NULL ELSE true END
    ORDER BY table_name COLLATE "C", name
    LIMIT $1 OFFSET $2
) page
