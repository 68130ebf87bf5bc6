-- Each list contains at most 40 items.
SELECT json_strip_nulls(json_build_object(
    'name', format('%I.%I', n.nspname, c.relname),
    'comment', left(obj_description(c.oid, 'pg_class'), 2000),
    'estimatedRows', CASE WHEN c.reltuples > 0 OR c.relpages > 0 AND c.reltuples = 0 THEN c.reltuples::bigint END,
    'rowSecurity', nullif(c.relrowsecurity, false),
    'readable', nullif(has_any_column_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'), true),
    'viewDefinition', CASE WHEN c.relkind IN ('v', 'm') THEN left(pg_get_viewdef(c.oid, true), 4000) END,
    'partOf', (SELECT string_agg(inhparent::regclass::text, ', ') FROM pg_inherits WHERE inhrelid = c.oid),
    'partitions', (SELECT nullif(count(*), 0) FROM pg_inherits WHERE inhparent = c.oid),
    'constraints', (
        SELECT json_agg(definition) FROM (
            SELECT left(format('%I: %s', conname, pg_get_constraintdef(oid, true)), 300) AS definition
            FROM pg_constraint WHERE conrelid = c.oid AND contype <> 'n'
            ORDER BY strpos('pfuxc', contype::text), conname LIMIT 40) listed),
    'referencedBy', (
        SELECT json_agg(definition) FROM (
            SELECT left(format('%s: %s', conrelid::regclass, pg_get_constraintdef(oid, true)), 300) AS definition
            FROM (SELECT oid, conrelid FROM pg_constraint WHERE confrelid = c.oid ORDER BY conname LIMIT 40) keys) listed),
    'referencedByCount', (SELECT nullif(count(*), 0) FROM pg_constraint WHERE confrelid = c.oid),
    'indexes', (
        SELECT json_agg(definition) FROM (
            SELECT left(pg_get_indexdef(indexrelid), 300) AS definition
            FROM pg_index WHERE indrelid = c.oid ORDER BY indexrelid LIMIT 40) listed)))::text
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = $1::bigint::oid
