SELECT count(*) OVER () AS total, json_strip_nulls(json_build_object(
           'name', n.nspname,
           'owner', pg_get_userbyid(n.nspowner),
           'tables', coalesce(counted.tables, 0),
           'readable', has_schema_privilege(n.oid, 'USAGE'),
           'comment', left(d.description, 300)))::text AS item
FROM pg_namespace n
LEFT JOIN pg_description d ON d.objoid = n.oid AND d.classoid = 'pg_namespace'::regclass
LEFT JOIN (SELECT relnamespace, count(*) AS tables FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') GROUP BY 1) counted
       ON counted.relnamespace = n.oid
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND concat_ws(' ', n.nspname, d.description) ILIKE ALL ($3::text[])
  AND $4::text IS NOT NULL
ORDER BY n.nspname
LIMIT $1 OFFSET $2
